// The virtual threads of JDK 21 on, as far as the JDK tracks them: all, unless jdk.trackAllThreads is false.
#pragma once

#include "runtimes/hotspot/collections.h"
#include "runtimes/tasks.h"

namespace whylag::runtimes::hotspot {

// Part of a virtual thread's stack, which the JVM has moved to the heap. Its places count from its start.
struct StackChunk {
  Address start = 0;
  std::uint64_t sp = 0;
  std::uint64_t bottom = 0;
  std::uint64_t size = 0;

  bool operator==(const StackChunk&) const = default;
};

// All but `list` are for use within a reading of the heap.
class VirtualThreads {
 public:
  VirtualThreads(const Jvm& jvm, Heap& heap) : jvm_(jvm), heap_(heap) {}

  std::vector<ListedTask> list();
  [[nodiscard]] bool was_listed(TaskId task) const { return hashes_.contains(task); }
  // Of one that was listed. Null once it has ended.
  Object find(TaskId task);
  // The socket that it is parked for, or -1.
  int descriptor_awaited_by(const Object& thread);

  // Innermost first.
  static std::vector<StackChunk> chunks_of(const Object& thread);
  // It has no carrier, and waits only for one.
  static bool is_runnable(const Object& thread);

 private:
  std::vector<Object> sets_of_threads();
  Object search(TaskId task);

  const Jvm& jvm_;
  Heap& heap_;
  ClassSearch containers_{jvm_, "jdk/internal/vm/ThreadContainers"};
  ClassSearch poller_{jvm_, "sun/nio/ch/Poller"};
  std::vector<ListedTask> listed_;
  // Where each is in its set, wherever the collector moves it.
  std::unordered_map<TaskId, std::uint32_t> hashes_;
  std::map<TaskId, Object> found_;
  std::uint32_t found_after_ = 0;  // that many collections
};

}  // namespace whylag::runtimes::hotspot
