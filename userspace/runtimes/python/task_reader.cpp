#include "runtimes/python/task_reader.h"

#include "runtimes/libraries.h"
#include "runtimes/python/bytecode.h"
#include "runtimes/python/interpreter.h"
#include "runtimes/python/timers.h"

namespace whylag::runtimes::python {
namespace {

struct AsyncioWait {
  std::string_view file;
  std::string_view function;
  Awaiting awaiting;
};

constexpr auto kAsyncioWaits = std::to_array<AsyncioWait>({
    {"tasks.py", "sleep", Awaiting::timer},
    {"locks.py", "acquire", Awaiting::lock},
    {"streams.py", "_wait_for_data", Awaiting::peer},
    {"streams.py", "_drain_helper", Awaiting::peer},
    {"selector_events.py", "sock_recv", Awaiting::peer},
    {"selector_events.py", "sock_recv_into", Awaiting::peer},
    {"selector_events.py", "sock_sendall", Awaiting::peer},
    {"selector_events.py", "sock_connect", Awaiting::peer},
});

constexpr std::size_t kMostThreadsSearched = 64;
// A class may be freed, and another take its address.
constexpr Duration kLifeOfAType = std::chrono::seconds{4};

// Before 3.11 a function's name is without its class.
Awaiting awaiting_in(const Frame& innermost) {
  const std::string_view function = std::string_view{innermost.function}.substr(innermost.function.rfind('.') + 1);
  const auto* const wait = std::ranges::find_if(
      kAsyncioWaits, [&](const AsyncioWait& each) { return each.file == innermost.file && each.function == function; });
  return wait != kAsyncioWaits.end() && innermost.package.ends_with("/asyncio/") ? wait->awaiting : Awaiting::task;
}

bool names_lock(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name.ends_with("lock") || name.ends_with("mutex");
}

// A lock is taken in C, by a `with` or by its `acquire`. The standard library builds its queues and events of locks.
bool takes_lock(Objects& objects, const Tasks::NamedActivation& innermost) {
  const auto code = is_library(innermost.frame) ? std::nullopt : bytecode_of(objects, innermost.activation.code());
  const auto is_on_line = [&](const Bytecode::Reference& each) { return each.line == innermost.frame.line; };
  return code && std::ranges::none_of(code->references, [&](const Bytecode::Reference& each) {
           const bool may_be_called = each.is_called || (objects.layout().minor < 11 && !names_lock(each.name));
           return is_on_line(each) && may_be_called && each.name != "acquire";
         });
}

// psycopg watches its socket itself, which is the second argument of the function that does so.
std::optional<int> descriptor_of_psycopg(Objects& objects, const std::vector<Tasks::NamedActivation>& stack) {
  constexpr std::size_t kDeepest = 4;
  for (const auto& [activation, frame] : first_of(stack, kDeepest)) {
    if (frame.function != "wait_async" || !frame.package.ends_with("/psycopg/")) continue;
    const auto arguments = references_in(objects, activation, 2);
    const auto number = arguments.size() == 2 ? objects.number_of(arguments.back()) : std::nullopt;
    if (number && std::in_range<int>(*number)) return static_cast<int>(*number);
  }
  return std::nullopt;
}

// The objects that a call was given stay where they are until it returns, and the next call's lie elsewhere.
std::uint64_t call_id_of(const Objects& objects, const std::vector<Tasks::NamedActivation>& stack) {
  constexpr std::size_t kDeepest = 8;
  constexpr std::size_t kMostVariables = 16;
  std::string addresses;
  for (const auto& [activation, frame] : first_of(stack, kDeepest)) {
    for (const Address each : references_in(objects, activation, kMostVariables)) addresses += std::to_string(each);
  }
  return std::hash<std::string>{}(addresses);
}

// The innermost of them may have gone on to another instruction.
Activations outermost_in_both(const Activations& before, const Activations& after) {
  auto [old, kept] = std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend());
  if (old != before.rend() && kept != after.rend() && old->frame == kept->frame && old->code() == kept->code()) ++kept;
  return {kept.base(), after.end()};
}

}  // namespace

OpenedTasks Tasks::open(Pid pid, OpenFile open_file) {
  const auto found = find_interpreter(pid, open_file);
  if (!found) return fail(found.error());
  return *found ? std::make_unique<Tasks>(pid, Memory{pid}, (*found)->layout) : nullptr;
}

std::vector<ListedTask> Tasks::list() {
  const Instant now = std::chrono::steady_clock::now();
  if (now - types_forgotten_at_ >= kLifeOfAType) {
    objects().forget_types();
    types_forgotten_at_ = now;
  }
  const auto& threads = threads_.list();
  std::vector<ListedTask> tasks;
  tasks.reserve(threads.size());
  for (const auto& [thread, state] : threads) tasks.push_back({task_of(thread)});
  std::ranges::copy(asyncio_.list(threads), std::back_inserter(tasks));
  return tasks;
}

std::optional<Task> Tasks::read(TaskId task) {
  last_ = {task};
  return thread_of(task) == Tid{} ? read_coroutine(task) : read_thread(thread_of(task));
}

void Tasks::shed() {
  names_.shed();
  objects().forget_types();
  last_ = {};
}

std::optional<Task> Tasks::read_thread(Tid thread) {
  const Address state = threads_.state_of(thread);
  if (state == 0) return std::nullopt;
  Task task{task_of(thread), threads_.name_of(state)};
  if (task.name.empty()) task.name = name_of_thread(pid_, thread);
  last_.wait = ThreadWait::of(pid_, thread);
  if (!last_.wait) return std::nullopt;
  if (read_stack(state, task)) task.frames = named_frames();
  return task;
}

bool Tasks::read_stack(Address state, Task& task) {
  const ThreadWait& wait = *last_.wait;
  const Activations activations = activations_of_thread(objects(), state);
  const bool are_named = wait.is_blocked() && name(activations);
  if (!wait.is_unbroken()) {
    task.awaiting = Awaiting::nothing;
    name(outermost_in_both(activations, activations_of_thread(objects(), state)));
    return false;
  }
  // gRPC's threads take turns at its sockets, and so wake many times in one call.
  const bool is_in_grpc = are_named && !last_.stack.empty() && last_.stack.front().frame.package.ends_with("/grpc/");
  task.wait_id = is_in_grpc ? call_id_of(objects(), last_.stack) : wait.id();
  if (threads_.is_gil(wait.futex())) {
    task.awaiting = Awaiting::lock;
    task.holder = task_of(threads_.holder_of_gil(state));
  } else if (are_named && wait.futex() != 0 && !last_.stack.empty() && takes_lock(objects(), last_.stack.front())) {
    task.awaiting = Awaiting::lock;
  }
  return are_named;
}

std::optional<Task> Tasks::read_coroutine(TaskId id) {
  const auto chain = asyncio_.read(id);
  if (!chain) return std::nullopt;
  Task task{id, chain->name, Awaiting::nothing};
  if (chain->is_running) {
    if (!chain->activations.empty()) read_running(chain->activations.front(), task);
    return task;
  }
  task.awaiting = Awaiting::unknown;
  if (!name(chain->activations) || last_.stack.empty()) return task;
  task.frames = named_frames();
  if (chain->future == 0) return task;
  task.awaiting = awaiting_in(task.frames.frames.front());
  if (task.awaiting == Awaiting::timer) task.wait_id = deadline_of(objects(), chain->loop, chain->future);
  if (task.awaiting == Awaiting::lock) task.wait_id = chain->future;
  if (chain->awaited_task.starts_with("Task-")) task.wait_id = std::hash<std::string>{}(chain->awaited_task);
  const bool may_read_socket =
      task.awaiting == Awaiting::peer || task.frames.frames.front().package.ends_with("/aiohttp/");
  if (const auto descriptor = may_read_socket ? sockets_.descriptor_for(chain->loop, chain->future)
                                              : descriptor_of_psycopg(objects(), last_.stack)) {
    task.awaiting = Awaiting::peer;
    task.descriptor = *descriptor;
  }
  return task;
}

// A coroutine that makes a blocking call holds up its loop's thread, and has that thread's inner frames.
void Tasks::read_running(const Activation& outermost, Task& task) {
  const auto has_it = [&](const Activation& each) {
    return each.frame == outermost.frame && each.code() == outermost.code();
  };
  const auto threads = threads_.list();
  std::size_t searched = 0;
  for (const auto& [thread, state] : threads) {
    if (++searched > kMostThreadsSearched) return;
    if (std::ranges::none_of(activations_of_thread(objects(), state), has_it)) continue;
    last_.wait = ThreadWait::of(pid_, thread);
    const bool is_still = last_.wait && read_stack(state, task);
    const auto last = std::ranges::find_if(last_.stack, has_it, &NamedActivation::activation);
    if (last == last_.stack.end()) {
      task = {task.id, task.name, Awaiting::nothing};
      return last_.stack.clear();
    }
    last_.stack.erase(std::next(last), last_.stack.end());
    if (!is_still) return;
    task.frames = named_frames();
    if (task.awaiting == Awaiting::nothing) task.awaiting = Awaiting::unknown;
    return;
  }
}

bool Tasks::name(const Activations& activations) {
  const Instant now = std::chrono::steady_clock::now();
  last_.stack.clear();
  for (const Activation& activation : activations) {
    auto frame = names_.frame_at(activation.words, now);
    if (!frame) {
      last_.stack.clear();
      return false;
    }
    if (!is_shim(*frame)) last_.stack.push_back({activation, std::move(*frame)});
  }
  last_.is_cut_short = activations.size() == kMostActivations;
  return true;
}

Frames Tasks::named_frames() const {
  Frames named{.is_cut_short = last_.is_cut_short};
  for (const NamedActivation& each : last_.stack) named.frames.push_back(each.frame);
  return named;
}

}  // namespace whylag::runtimes::python
