#include "runtimes/go/task_reader.h"

#include <bit>

namespace whylag::runtimes::go {
namespace {

// As those of errgroup and sync.WaitGroup do, whose goroutines have nothing else in common.
bool starts_any_function(const Site* go_statement) {
  if (go_statement == nullptr) return true;
  const std::string& function = go_statement->calls.front().frame.function;
  const std::string_view name = std::string_view{function}.substr(function.rfind('.') + 1);
  return name.starts_with("Go") || name.ends_with("Go") || function.ends_with("Group).Run");
}

}  // namespace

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
    if (is_new) known->second = starts_any_function(process_->code().site_at(each.started_at - 1).get());
    tasks.push_back({light_task(each.id), known->second ? 0 : each.started_at ^ std::rotl(each.function, 32)});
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
