// The threads that a JVM knows, each of which is one of the kernel's.
#pragma once

#include "runtimes/hotspot/heap.h"
#include "runtimes/native/thread_ids.h"

namespace whylag::runtimes::hotspot {

struct JavaThread {
  Address address = 0;
  Address virtual_table = 0;  // the first word, which its destructor changes
  std::uint32_t own_id = 0;   // in the process's PID namespace
  Tid id{};
  AddressRange stack;
};

class JavaThreads {
 public:
  JavaThreads(const Jvm& jvm, Heap& heap) : jvm_(jvm), heap_(heap), ids_(jvm.pid) {}

  const std::vector<JavaThread>& list();
  [[nodiscard]] const std::vector<JavaThread>& last_listed() const { return listed_; }
  std::optional<JavaThread> find(Tid id);
  [[nodiscard]] bool is_alive(const JavaThread& thread) const;

  // These are for use within a reading of the heap.
  Object object_of(const JavaThread& thread);
  Object object_of(TaskId task);
  // The virtual thread that it carries, if any.
  Object carried_by(const JavaThread& thread);
  // Of a java.lang.Thread. Zero if it is not running.
  TaskId task_of(const Object& thread);

 private:
  [[nodiscard]] std::vector<Address> addresses() const;
  [[nodiscard]] std::uint32_t own_id_of(Address thread) const;

  const Jvm& jvm_;
  Heap& heap_;
  ThreadIds ids_;
  std::vector<JavaThread> listed_;
  std::map<Tid, Instant> sought_in_vain_;
};

}  // namespace whylag::runtimes::hotspot
