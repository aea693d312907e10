#pragma once

#include "runtimes/hotspot/java_threads.h"
#include "runtimes/hotspot/virtual_threads.h"

namespace whylag::runtimes::hotspot {

// Finds who is inside `synchronized` on an object that another thread waits for.
class Monitors {
 public:
  Monitors(const Jvm& jvm, Heap& heap, JavaThreads& threads, const VirtualThreads& virtual_threads)
      : jvm_(jvm), heap_(heap), threads_(threads), virtual_threads_(virtual_threads) {}

  // Of an ObjectMonitor. Zero if it is free, or its owner is not found.
  TaskId owner_of(Address monitor);

 private:
  [[nodiscard]] bool owns(const JavaThread& thread, Address monitor, std::uint64_t owner) const;
  [[nodiscard]] bool has_locked(const JavaThread& thread, Address object) const;

  const Jvm& jvm_;
  Heap& heap_;
  JavaThreads& threads_;
  const VirtualThreads& virtual_threads_;
  std::map<Address, JavaThread> last_owners_;
};

}  // namespace whylag::runtimes::hotspot
