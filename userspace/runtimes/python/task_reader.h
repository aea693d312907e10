#pragma once

#include "runtimes/native/thread_wait.h"
#include "runtimes/python/asyncio.h"
#include "runtimes/python/sockets.h"
#include "runtimes/python/threads.h"

namespace whylag::runtimes::python {

// CPython's threads and asyncio's tasks.
class Tasks final : public TaskReader {
 public:
  struct NamedActivation {
    Activation activation;
    Frame frame;
  };
  // More of a task than a Task has.
  struct Reading {
    TaskId task{};
    // Innermost first. Of a thread that moved, those that it did not leave meanwhile.
    std::vector<NamedActivation> stack = {};
    bool is_cut_short = false;
    std::optional<ThreadWait> wait = {};  // of the thread that it is, or runs on
  };

  static OpenedTasks open(Pid pid, OpenFile open_file);
  Tasks(Pid pid, Memory memory, const Layout& layout) : pid_(pid), names_(std::move(memory), layout) {}

  std::vector<ListedTask> list() override;
  std::optional<Task> read(TaskId task) override;
  void shed() override;

  [[nodiscard]] const Reading& last_reading() const { return last_; }
  Objects& objects() { return names_.objects(); }

 private:
  std::optional<Task> read_thread(Tid thread);
  std::optional<Task> read_coroutine(TaskId id);
  // Returns whether it stood still.
  bool read_stack(Address state, Task& task);
  void read_running(const Activation& outermost, Task& task);
  // Returns whether all of them check out.
  bool name(const Activations& activations);
  [[nodiscard]] Frames named_frames() const;

  Pid pid_;
  StackReader names_;
  Threads threads_{pid_, objects()};
  AsyncioTasks asyncio_{objects()};
  AwaitedSockets sockets_{objects()};
  Reading last_;
  Instant types_forgotten_at_;
};

}  // namespace whylag::runtimes::python
