#include "runtimes/hotspot/thread_reader.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::size_t kMostNames = 1024;
// From Unsafe.park up to a lock's own method.
constexpr std::size_t kFramesOfAPark = 10;
// JVMTI's bit in Thread.threadStatus.
constexpr std::int64_t kBlockedOnMonitorEnter = 0x400;

std::string first_line_about(Pid pid, Tid thread, std::string_view file) {
  constexpr std::size_t kLongestLine = 64;
  const std::string path = proc_path(pid, fmt::format("task/{}/{}", static_cast<std::uint32_t>(thread), file));
  const std::string text = Memory{Descriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)}}.text_at(0, kLongestLine);
  return text.substr(0, text.find('\n'));
}

// From how long and how often the thread has run. A kernel that does not count shows zeros.
std::uint64_t wait_id_of(Pid pid, Tid thread) {
  const std::string counts = first_line_about(pid, thread, "schedstat");
  return counts.empty() || counts.starts_with("0 ") ? 0 : std::hash<std::string>{}(counts);
}

bool is_in(const Frames& stack, std::string_view function) {
  return !stack.frames.empty() && stack.frames.front().function.starts_with(function);
}

// A latch and a semaphore are built as a lock is, and a condition's wait ends by taking its lock again.
bool is_taking_lock(const Frames& stack) {
  return std::ranges::any_of(first_of(stack.frames, kFramesOfAPark), [](const Frame& frame) {
    return frame.package == "java.util.concurrent.locks" &&
           (frame.function.starts_with("Reentrant") || frame.function.starts_with("StampedLock"));
  });
}

bool passes_through(const Frames& stack, std::string_view function) {
  return std::ranges::any_of(first_of(stack.frames, kFramesOfAPark),
                             [&](const Frame& frame) { return frame.function.starts_with(function); });
}

bool is_parked(const Frames& stack) { return is_in(stack, "Unsafe.park") || is_in(stack, "VirtualThread.park"); }

Awaiting awaited_by_blocked(const Frames& stack) {
  if (is_in(stack, "Thread.sleep") || (is_parked(stack) && passes_through(stack, "VirtualThread.sleep")))
    return Awaiting::timer;
  if (is_parked(stack) && passes_through(stack, "Poller.poll")) return Awaiting::peer;
  if (is_parked(stack)) return is_taking_lock(stack) ? Awaiting::lock : Awaiting::task;
  return is_in(stack, "Object.wait") ? Awaiting::task : Awaiting::unknown;
}

Awaiting awaited_by(const ThreadStatus& status, const Frames& stack) {
  if (status.place == ThreadStatus::Place::java) return Awaiting::nothing;
  return status.place == ThreadStatus::Place::blocked ? awaited_by_blocked(stack) : Awaiting::unknown;
}

// A virtual thread yields to park. From JDK 24 the JVM also unmounts one that enters a monitor or waits on it.
Awaiting awaited_by_unmounted(Frames& stack) {
  const auto own = std::ranges::find_if(stack.frames, [](const Frame& frame) {
    return !frame.function.starts_with("Continuation.yield") && frame.function != "VirtualThread.yieldContinuation";
  });
  const bool is_entering_monitor = own == stack.frames.begin() && !stack.frames.empty() && !is_in(stack, "Object.wait");
  stack.frames.erase(stack.frames.begin(), own);
  return is_entering_monitor ? Awaiting::lock : awaited_by_blocked(stack);
}

}  // namespace

std::vector<ListedTask> ThreadReader::list() {
  std::vector<ListedTask> tasks;
  // A pool's threads are started by the same code and do different things, so none has an origin.
  for (const JavaThread& thread : threads_.list()) tasks.push_back({task_of(thread.id)});
  std::ranges::copy(virtual_threads_.list(), std::back_inserter(tasks));
  return tasks;
}

std::optional<Task> ThreadReader::read(TaskId task) {
  if (thread_of(task) != Tid{}) return read_platform_thread(task);
  if (!virtual_threads_.was_listed(task)) return std::nullopt;
  // While the collector runs it is not known to have ended.
  auto read = heap_.read([&] { return read_virtual_thread(task); });
  return read ? std::move(*read) : Task{task, name_of(task, std::nullopt)};
}

std::optional<Task> ThreadReader::read_platform_thread(TaskId task) {
  const auto thread = threads_.find(thread_of(task));
  if (!thread) return std::nullopt;
  const std::uint64_t wait_id = wait_id_of(jvm_->pid, thread->id);
  StillStacks::Reading stack = stacks_.read(*thread);
  const auto described =
      heap_.read([&] { return describe(threads_.object_of(*thread), is_parked(stack.frames)); }).value_or(Described{});
  Task read{task, name_of(task, described.name), awaited_by(stack.status, stack.frames), std::move(stack.frames)};
  if (read.awaiting == Awaiting::nothing) return read;
  read.wait_id = wait_id;
  const auto& frames = read.frames.frames;
  if (heap_.is_readable() && !frames.empty() && (read.frames.is_cut_short || starts_virtual_thread(frames.back())) &&
      heap_.read([&] { return static_cast<bool>(threads_.carried_by(*thread)); })
          .value_or(jvm_->data.thread.mounted_object.has_value()))
    return Task{task, std::move(read.name)};
  add_lock(stack.status, described, read);
  return read;
}

std::optional<Task> ThreadReader::read_virtual_thread(TaskId task) {
  const Object thread = virtual_threads_.find(task);
  if (!thread) return std::nullopt;
  Task running{task, name_of(task, thread["name"].text()), Awaiting::nothing};
  const Object carrier = thread["carrierThread"];
  const auto state = thread.number("state");
  const std::vector<StackChunk> chunks = VirtualThreads::chunks_of(thread);
  StillStacks::Reading stack;
  if (carrier) {
    const auto platform = threads_.find(thread_of(threads_.task_of(carrier)));
    if (platform) stack = stacks_.read(*platform);
    if (stack.frames.frames.empty() || threads_.carried_by(*platform) != thread) return running;
  } else if (VirtualThreads::is_runnable(thread)) {
    return running;
  }
  const bool is_read = !stack.frames.is_cut_short || stacks_.add_chunks(chunks, stack.frames);
  if (!is_read || thread.number("state") != state || thread["carrierThread"] != carrier ||
      VirtualThreads::chunks_of(thread) != chunks)
    return running;
  // As it is mounted, its carrier's stack is still the carrier's own.
  if (!stack.frames.is_cut_short && !starts_virtual_thread(stack.frames.frames.back())) return running;

  const Awaiting awaiting = carrier ? awaited_by(stack.status, stack.frames) : awaited_by_unmounted(stack.frames);
  Task read{task, std::move(running.name), awaiting, std::move(stack.frames)};
  if (awaiting == Awaiting::peer) read.descriptor = virtual_threads_.descriptor_awaited_by(thread);
  add_lock(stack.status, describe(thread, is_parked(read.frames)), read);
  return read;
}

void ThreadReader::add_lock(const ThreadStatus& status, const Described& described, Task& task) {
  // One that has been notified must enter the monitor again before Object.wait returns.
  const Address monitor =
      described.is_entering_monitor && status.pending_monitor == 0 ? status.waiting_monitor : status.pending_monitor;
  const TaskId holder = monitor != 0 ? monitors_.owner_of(monitor) : described.lock_owner;
  if (monitor != 0 || holder != TaskId{}) task.awaiting = Awaiting::lock;
  if (holder != task.id) task.holder = holder;
}

ThreadReader::Described ThreadReader::describe(const Object& thread, bool is_parked) {
  const Object plain = thread.as("java/lang/Thread");
  const auto status = (plain.has("holder") ? plain["holder"] : plain).number("threadStatus");
  const Object lock = is_parked ? plain["parkBlocker"].as("locks/AbstractOwnableSynchronizer") : Object{};
  return {plain["name"].text(), (status.value_or(0) & kBlockedOnMonitorEnter) != 0,
          threads_.task_of(lock["exclusiveOwnerThread"])};
}

std::string ThreadReader::name_of(TaskId task, const std::optional<std::string>& read) {
  if (names_.size() >= kMostNames) names_.clear();
  if (read) return names_[task] = *read;
  const auto known = names_.find(task);
  return known != names_.end() ? known->second : first_line_about(jvm_->pid, thread_of(task), "comm");
}

void ThreadReader::shed() {
  heap_.shed();
  stacks_.shed();
  names_.clear();
}

OpenedTasks open_threads(Pid pid, OpenFile open_file) {
  auto jvm = open_jvm(pid, open_file);
  if (!jvm) return fail(jvm.error());
  if (!*jvm) return nullptr;
  return std::make_unique<ThreadReader>(std::move(*jvm));
}

}  // namespace whylag::runtimes::hotspot
