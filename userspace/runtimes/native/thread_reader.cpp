#include "runtimes/native/thread_reader.h"

#include <filesystem>

#include "runtimes/native/thread_ids.h"

namespace whylag::runtimes::native {

OpenedTasks ThreadReader::open(Pid pid, [[maybe_unused]] OpenFile open_file) {
  // Node's blocked threads show only its own event loop, which would pass for the application's code.
  if (is_node(executable_of(pid))) return nullptr;
#ifdef __x86_64__
  return std::make_unique<ThreadReader>(pid, open_file);
#else
  return fail("native stacks are read only on x86-64");
#endif
}

std::vector<ListedTask> ThreadReader::list() {
  std::vector<ListedTask> tasks;
  for (const Tid thread : threads_of(pid_)) tasks.push_back({task_of(thread)});
  return tasks;
}

std::optional<Task> ThreadReader::read(TaskId id) {
  last_ = {id, ThreadWait::of(pid_, thread_of(id))};
  if (!last_.wait) return std::nullopt;
  const ThreadWait& wait = *last_.wait;
  Task task{id, name_of_thread(pid_, thread_of(id)), Awaiting::nothing};
  if (!wait.is_in_call()) {
    if (wait.is_blocked()) task.awaiting = Awaiting::unknown;
    return task;
  }
  Unwound stack = unwind(code_, memory_, wait.instruction(), wait.stack_pointer());
  code_.forget_lines();
  if (!wait.is_unbroken()) return task;
  task.awaiting = wait.is_sleeping() ? Awaiting::timer : Awaiting::unknown;
  task.wait_id = wait.id();
  for (const Site& site : stack.sites) std::ranges::copy(site.frames, std::back_inserter(task.frames.frames));
  task.frames.is_cut_short = !stack.is_whole;
  last_.stack = std::move(stack);
  return task;
}

}  // namespace whylag::runtimes::native
