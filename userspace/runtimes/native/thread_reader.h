#pragma once

#include "runtimes/native/thread_wait.h"
#include "runtimes/native/unwinding.h"
#include "runtimes/tasks.h"

namespace whylag::runtimes::native {

// The threads of a process that has no runtime to ask. They need no frame pointers.
class ThreadReader final : public TaskReader {
 public:
  // More of a thread than a Task has.
  struct Reading {
    TaskId task{};
    std::optional<ThreadWait> wait = {};
    Unwound stack = {};
  };

  static OpenedTasks open(Pid pid, OpenFile open_file);
  ThreadReader(Pid pid, OpenFile open_file) : pid_(pid), memory_(pid), code_(pid, memory_, open_file) {}
  ThreadReader(const ThreadReader&) = delete;
  ThreadReader& operator=(const ThreadReader&) = delete;

  std::vector<ListedTask> list() override;
  std::optional<Task> read(TaskId id) override;
  void shed() override { code_.shed(); }

  [[nodiscard]] const Reading& last_reading() const { return last_; }
  CodeMap& code() { return code_; }

 private:
  Pid pid_;
  Memory memory_;
  CodeMap code_;
  Reading last_;
};

}  // namespace whylag::runtimes::native
