#include "runtimes/hotspot/thread_reader.h"

#include <fmt/format.h>

#include <fstream>

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::size_t kMostNames = 1024;
// From Unsafe.park up to a lock's own method.
constexpr std::size_t kFramesOfAPark = 8;
// JVMTI's bit in Thread.threadStatus.
constexpr std::int64_t kBlockedOnMonitorEnter = 0x400;

std::string first_line_about(Pid pid, Tid thread, std::string_view file) {
  std::ifstream stream{proc_path(pid, fmt::format("task/{}/{}", static_cast<std::uint32_t>(thread), file))};
  std::string line;
  std::getline(stream, line);
  return line;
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

Awaiting awaited_by_blocked(const Frames& stack) {
  if (is_in(stack, "Thread.sleep")) return Awaiting::timer;
  if (is_in(stack, "Unsafe.park")) return is_taking_lock(stack) ? Awaiting::lock : Awaiting::task;
  return is_in(stack, "Object.wait") ? Awaiting::task : Awaiting::unknown;
}

}  // namespace

std::vector<ListedTask> ThreadReader::list() {
  std::vector<ListedTask> tasks;
  // A pool's threads are started by the same code and do different things, so none has an origin.
  for (const JavaThread& thread : threads_.list()) tasks.push_back({task_of(thread.id)});
  return tasks;
}

std::optional<Task> ThreadReader::read(TaskId task) {
  const auto thread = thread_of(task) == Tid{} ? std::nullopt : threads_.find(thread_of(task));
  if (!thread) return std::nullopt;
  const std::uint64_t wait_id = wait_id_of(jvm_->pid, thread->id);
  auto [status, frames] = stacks_.read(*thread);
  const bool is_parked = is_in(frames, "Unsafe.park");
  const Described described =
      heap_.read([&] { return describe(threads_.object_of(*thread), is_parked); }).value_or(Described{});
  Task read{task, name_of(thread->id, described.name), Awaiting::nothing, std::move(frames)};
  if (status.place == ThreadStatus::Place::java) return read;
  read.wait_id = wait_id;
  read.awaiting = status.place == ThreadStatus::Place::blocked ? awaited_by_blocked(read.frames) : Awaiting::unknown;
  // One that has been notified must enter the monitor again before Object.wait returns.
  const Address monitor =
      described.is_entering_monitor && status.pending_monitor == 0 ? status.waiting_monitor : status.pending_monitor;
  const TaskId holder = monitor != 0 ? monitors_.owner_of(monitor) : described.lock_owner;
  if (monitor != 0 || holder != TaskId{}) read.awaiting = Awaiting::lock;
  if (holder != task) read.holder = holder;
  return read;
}

ThreadReader::Described ThreadReader::describe(const Object& thread, bool is_parked) {
  const Object plain = thread.as("java/lang/Thread");
  const auto status = (plain.has("holder") ? plain["holder"] : plain).number("threadStatus");
  const Object lock = is_parked ? plain["parkBlocker"].as("locks/AbstractOwnableSynchronizer") : Object{};
  return {plain["name"].text(), (status.value_or(0) & kBlockedOnMonitorEnter) != 0,
          threads_.task_of(lock["exclusiveOwnerThread"])};
}

std::string ThreadReader::name_of(Tid thread, const std::optional<std::string>& read) {
  if (names_.size() >= kMostNames) names_.clear();
  if (read) return names_[thread] = *read;
  const auto known = names_.find(thread);
  return known != names_.end() ? known->second : first_line_about(jvm_->pid, thread, "comm");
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
