#pragma once

#include "runtimes/hotspot/monitors.h"
#include "runtimes/hotspot/still_stacks.h"
#include "runtimes/tasks.h"

namespace whylag::runtimes::hotspot {

// A JVM's threads. A virtual thread's frames are its own, and not its carrier's. Where the heap cannot be read, a name
// is the kernel's, only a monitor has a holder, and a virtual thread is seen only as its carrier.
class ThreadReader final : public TaskReader {
 public:
  explicit ThreadReader(std::unique_ptr<Jvm> jvm) : jvm_(std::move(jvm)) {}

  std::vector<ListedTask> list() override;
  std::optional<Task> read(TaskId task) override;
  void shed() override;

 private:
  // What its java.lang.Thread says.
  struct Described {
    std::optional<std::string> name;
    bool is_entering_monitor = false;
    TaskId lock_owner{};
  };

  std::optional<Task> read_platform_thread(TaskId task);
  std::optional<Task> read_virtual_thread(TaskId task);
  Described describe(const Object& thread, bool is_parked);
  void add_lock(const ThreadStatus& status, const Described& described, Task& task);
  std::string name_of(TaskId task, const std::optional<std::string>& read);

  std::unique_ptr<Jvm> jvm_;
  Heap heap_{*jvm_};
  JavaThreads threads_{*jvm_, heap_};
  VirtualThreads virtual_threads_{*jvm_, heap_};
  Monitors monitors_{*jvm_, heap_, threads_, virtual_threads_};
  StillStacks stacks_{*jvm_};
  std::map<TaskId, std::string> names_;  // for while the collector runs
};

OpenedTasks open_threads(Pid pid, OpenFile open_file);

}  // namespace whylag::runtimes::hotspot
