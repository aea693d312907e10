#include "runtimes/go/task_reader.h"

#include <bit>

namespace whylag::runtimes::go {

OpenedTasks GoroutineReader::open(Pid pid, OpenFile open_file) {
  return Process::open(pid, open_file, Memory{pid})
      .map([](std::shared_ptr<Process> process) -> std::unique_ptr<TaskReader> {
        return process ? std::make_unique<GoroutineReader>(std::move(process)) : nullptr;
      });
}

std::vector<ListedTask> GoroutineReader::list() {
  const auto& goroutines = process_->goroutines().list();
  std::vector<ListedTask> tasks;
  tasks.reserve(goroutines.size());
  std::map<Address, bool> is_launcher;
  for (const auto& each : goroutines) {
    const auto [known, is_new] = is_launcher.try_emplace(each.started_at);
    if (is_new) known->second = starts_any_function(process_->code(), each);
    tasks.push_back({light_task(each.id), known->second ? 0 : each.origin(), each.runs});
  }
  return tasks;
}

std::optional<Task> GoroutineReader::read(TaskId task) {
  last_ = process_->goroutines().read(static_cast<std::uint64_t>(task) ^ static_cast<std::uint64_t>(light_task(0)));
  if (!last_) return std::nullopt;
  Task read{.id = task,
            .name = "goroutine " + std::to_string(last_->id),
            .awaiting = waits_.awaiting(*last_),
            .frames = {{}, last_->is_cut_short},
            .descriptor = waits_.descriptor(*last_),
            .wait_id = last_->wait_id};
  for (const auto& activation : last_->activations) {
    for (const Site::Call& call : activation.site->calls) {
      if (call.is_in_dumps) read.frames.frames.push_back(call.frame);
    }
  }
  return read;
}

}  // namespace whylag::runtimes::go
