// A process's threads, goroutines and coroutines, as its runtime knows them.
#pragma once

#include "runtimes/frames.h"
#include "whylag/result.h"

namespace whylag::runtimes {

struct Task {
  TaskId id{};
  std::string name;
  Awaiting awaiting = Awaiting::unknown;
  Frames frames = {};   // none unless it stood still while they were read
  int descriptor = -1;  // of the socket that it waits on, where no thread waits there for it
  TaskId holder{};      // of the lock that it waits for
  // The same at two readings only if it has not run in between. Zero where the runtime does not show that.
  std::uint64_t wait_id = 0;
};

struct ListedTask {
  TaskId id{};
  std::uint64_t origin = 0;  // shared by tasks that were started by the same code. Zero where that is not known
  std::uint64_t runs = 0;    // changes when it has run. Zero where the runtime does not show that
  std::uint64_t place = 0;   // of a coroutine, in its outermost function
};

// Reads one process from outside. It never stops the process and never writes to it. A thread's ID is the one that
// whylag's own PID namespace gives it.
class TaskReader {
 public:
  virtual ~TaskReader() = default;

  virtual std::vector<ListedTask> list() = 0;
  // One that was listed, or any thread. Nothing if it has ended, or is not the runtime's.
  virtual std::optional<Task> read(TaskId task) = 0;
  // Drops what can be read again.
  virtual void shed() = 0;
};

// Null if the process has no such runtime. An error if it has one that is still starting, or is not recognised.
using OpenedTasks = Result<std::unique_ptr<TaskReader>>;

OpenedTasks open_task_reader(Pid pid, OpenFile open_file = open_mapped_file);

}  // namespace whylag::runtimes
