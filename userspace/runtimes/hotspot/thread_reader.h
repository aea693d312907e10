#pragma once

#include "runtimes/hotspot/monitors.h"
#include "runtimes/hotspot/still_stacks.h"
#include "runtimes/tasks.h"

namespace whylag::runtimes::hotspot {

// A JVM's threads. Where the heap cannot be read, a name is the kernel's, and only a monitor has a holder.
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

  Described describe(const Object& thread, bool is_parked);
  std::string name_of(Tid thread, const std::optional<std::string>& read);

  std::unique_ptr<Jvm> jvm_;
  Heap heap_{*jvm_};
  JavaThreads threads_{*jvm_, heap_};
  Monitors monitors_{*jvm_, heap_, threads_};
  StillStacks stacks_{*jvm_};
  std::map<Tid, std::string> names_;  // for while the collector runs
};

OpenedTasks open_threads(Pid pid, OpenFile open_file);

}  // namespace whylag::runtimes::hotspot
