#pragma once

#include "runtimes/go/waits.h"
#include "runtimes/tasks.h"

namespace whylag::runtimes::go {

// Goroutines, with the frames that Go's own dump would show.
class GoroutineReader final : public TaskReader {
 public:
  static OpenedTasks open(Pid pid, OpenFile open_file);

  explicit GoroutineReader(std::shared_ptr<Process> process) : process_(std::move(process)), waits_(*process_) {}

  std::vector<ListedTask> list() override;
  std::optional<Task> read(TaskId task) override;
  void shed() override { process_->code().shed(); }

  [[nodiscard]] const std::shared_ptr<Process>& process() const { return process_; }
  // Null unless it is the one that was read last.
  [[nodiscard]] const Goroutine* just_read(TaskId task) const {
    return last_ && light_task(last_->id) == task ? &*last_ : nullptr;
  }

 private:
  std::shared_ptr<Process> process_;
  Waits waits_;
  std::optional<Goroutine> last_;
};

}  // namespace whylag::runtimes::go
