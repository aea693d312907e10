#include "analysis/tasks/task_table.h"

namespace whylag::analysis {
namespace {

constexpr std::uint32_t kFirstLightLane = 1U << 31U;

}  // namespace

TaskTable::Task* TaskTable::open(Instant time, TaskId id) {
  if (Task* known = find_in(tasks_, id); known != nullptr || id == TaskId{} || tasks_.size() >= kMostTasks)
    return known;
  Task task{{.task = id}, time, time, time, thread_of(id)};
  if (!task.is_thread()) light_lanes_[task.lane = Tid{kFirstLightLane | lanes_given_++}] = id;
  return &tasks_.emplace(id, std::move(task)).first->second;
}

void TaskTable::on_seen(Instant time, const TaskSeen& seen) {
  Task* task = seen.has_ended ? find_in(tasks_, seen.task) : open(time, seen.task);
  if (task == nullptr) return;
  if (!task->is_thread()) follow_light_task(*task, time, seen);
  if (seen.has_ended) end_wait(*task);
  const std::string name = seen.name.empty() ? task->last.name : seen.name;
  task->last = seen;
  task->last.name = name;
  task->seen_at = time;
  task->has_duty |= seen.duty != Duty::unknown;
  if (seen.duty == Duty::polling) polled_at_ = task->polled_at = time;
}

void TaskTable::on_state(Instant time, const ClientState& state) {
  const auto name = [&](TaskId id) {
    if (Task* task = open(time, id)) task->has_duty = task->is_named_by_client = true;
  };
  name(state.poller);
  for (const ClientState::Partition& each : state.partitions) {
    name(each.handler);
    if (Task* task = find_in(tasks_, each.handler)) {
      task->is_partitions_handler = true;
      open_bounded(handlers_, each.partition, kMostPartitions) = each.handler;
    }
  }
}

// The kernel sees nothing of its waits, so each reading stands for the time until the next.
void TaskTable::follow_light_task(Task& task, Instant time, const TaskSeen& seen) {
  const Instant first_read = std::max(time - seen.still_for, task.seen_at);
  if (!task.blocked || first_read > task.seen_at + kNextToNothing) {
    // A handler that was waiting for records began this wait as they came, if that was just now.
    const Instant fed_at = task.is_partitions_handler ? task.fed_at : fed_at_;
    const bool was_just_fed =
        task.last.duty == Duty::polling && fed_at > first_read - kAnswerGrace && fed_at < first_read;
    const Instant began = std::max(was_just_fed ? fed_at + 1us : first_read, task.booked_until);
    book(task, began, false);
    end_wait(task);
    if (seen.duty != Duty::polling && !seen.stack.frames.empty())
      task.blocked = {seen.task, {began, began}, {}, seen.stack, first_read <= task.first_seen};
    task.last.duty = seen.duty;
  }
  if (!task.blocked) return;
  Blocked& wait = *task.blocked;
  const Instant latest = time - seen.still_for;
  wait.reason = reason_of(task, seen, {wait.is_first_seen ? Instant{} : latest - kAnswerGrace, latest});
  if (seen.still_for == Duration::zero()) return;
  wait.time.end = time;
  book(task, time, true);
}

void TaskTable::book(Task& task, Instant end, bool is_still) {
  if (task.has_duty && end > task.booked_until) journal_.push_back({task.booked_until, span_of(task, end, is_still)});
  task.booked_until = std::max(task.booked_until, end);
}

void TaskTable::on_records(Instant time, const TopicPartition& partition) {
  fed_at_ = time;
  const TaskId* handler = find_in(handlers_, context_.topics.named(partition));
  if (Task* task = handler != nullptr ? find_in(tasks_, *handler) : nullptr) task->fed_at = time;
}

Reason TaskTable::reason_of(Task& task, const TaskSeen& seen, Interval began) const {
  const auto call = seen.awaiting == Awaiting::peer ? calls_.find_awaited(seen.socket, began) : std::nullopt;
  task.call_sent = call ? std::optional{call->sent} : std::nullopt;
  if (call) return call->peer;
  // On a connection that calls share, another's reply passes for its own.
  if (seen.awaiting == Awaiting::peer && task.blocked->reason.cause == Cause::call) return task.blocked->reason;
  if (const auto peer = seen.awaiting == Awaiting::peer ? calls_.only_peer_called(began) : std::nullopt) return *peer;
  if (seen.awaiting == Awaiting::timer) return reason::sleep;
  return seen.awaiting == Awaiting::lock ? reason::lock : reason::unknown;
}

// Only a wait that it stood still in is news to its consumer, which hears of open calls from the wire.
ThreadSpan TaskTable::span_of(const Task& task, Instant end, bool is_still) const {
  Occupation what{task.last.duty == Duty::polling ? reason::idle : reason::cpu};
  if (task.blocked) what.reason = task.blocked->reason;
  const bool is_unseen = what.reason == reason::sleep || what.reason == reason::lock ||
                         (what.reason.cause == Cause::call && task.call_sent.value_or(Instant{}) < context_.first_seen);
  if (is_still && is_unseen && is_handler(task)) what.posture = Posture::blocked;
  return {task.lane, {task.booked_until, end}, what};
}

void TaskTable::guess_until(Instant end) const {
  for (const auto& [id, task] : tasks_) {
    if (task.is_thread() || !task.blocked || task.last.still_for == Duration::zero() || task.seen_at >= end) continue;
    ThreadSpan span = span_of(task, std::min(end, task.seen_at + kBetweenFetches), true);
    span.is_provisional = true;
    journal_.push_back({task.booked_until, span});
  }
}

const TaskSeen* TaskTable::seen_in(Tid thread, const Wait& wait) const {
  const Task* task = find_in(tasks_, task_of(thread));
  if (task == nullptr || task->last.awaiting == Awaiting::nothing || task->last.has_ended) return nullptr;
  // A wait that began before the window is timed from the first snapshot, which may follow the first reading.
  const bool is_seeded = wait.in_progress && wait.blocked - context_.first_seen < kShortestLongPoll;
  // A thread is taken to stand still until the news that it has run comes out of the ring.
  const Instant read_at = is_seeded ? task->seen_at + kAnswerGrace : task->seen_at - task->last.still_for;
  const bool is_of_this_wait = read_at >= wait.blocked || (task->blocked && task->blocked->time.begin == wait.blocked);
  const bool is_from_before = wait.blocked - context_.first_seen < kShortestLongPoll && task->seen_at >= wait.blocked;
  return task->seen_at <= wait.woken && (is_of_this_wait || is_from_before) ? &task->last : nullptr;
}

void TaskTable::on_wait(Tid thread, const Wait& wait, Reason reason) {
  Task* task = find_in(tasks_, task_of(thread));
  if (task == nullptr || (wait.activity == Activity::runnable && !wait.in_progress)) return;
  const TaskSeen* seen = wait.activity == Activity::runnable ? nullptr : seen_in(thread, wait);
  if (task->blocked && task->blocked->time.begin != wait.blocked) end_wait(*task);
  if (seen != nullptr && seen->duty != Duty::polling && !seen->stack.frames.empty()) {
    const bool is_first = wait.blocked - context_.first_seen < kShortestLongPoll && task->polled_at == Instant::min();
    task->blocked = {seen->task, {wait.blocked, wait.woken}, reason, seen->stack, is_first};
    const Interval began{is_first ? Instant{} : wait.blocked - kLongestRequest, wait.blocked + kLongestRequest};
    const auto call = reason.cause == Cause::call ? calls_.find_awaited(wait.target.inode, began) : std::nullopt;
    task->call_sent = call ? std::optional{call->sent} : std::nullopt;
  }
  if (!wait.in_progress) end_wait(*task);
}

void TaskTable::on_thread_exited(Tid thread) {
  if (Task* task = find_in(tasks_, task_of(thread)))
    on_seen(task->seen_at, {.task = task->last.task, .has_ended = true});
}

void TaskTable::end_wait(Task& task) {
  if (task.blocked && task.blocked->time.length() > Duration::zero()) past_.push_back(std::move(*task.blocked));
  if (past_.size() > kMostCalls) past_.pop_front();
  task.blocked.reset();
  task.call_sent.reset();
}

void TaskTable::forget_old(Instant now) {
  while (!past_.empty() && past_.front().time.end < now - kRecentPast) past_.pop_front();
  std::erase_if(tasks_, [&](const auto& entry) {
    const Task& task = entry.second;
    if (task.blocked) context_.reasons.keep(task.blocked->reason);
    const bool is_gone = task.last.has_ended || (now - task.seen_at > kMemory && !(task.blocked && task.is_thread()));
    if (is_gone) light_lanes_.erase(task.lane);
    return is_gone;
  });
}

bool TaskTable::is_handler(const Task& task) const {
  if (!task.has_duty || task.last.has_ended) return false;
  return task.is_named_by_client || task.polled_at > Instant::min() || task.last.awaiting == Awaiting::lock ||
         (task.blocked && task.blocked->reason.cause == Cause::call) ||
         (polled_at_ < task.seen_at - kLongestRetry && task.seen_at > task.first_seen);
}

const TaskTable::Task* TaskTable::on_lane(Tid lane) const {
  const TaskId* light = find_in(light_lanes_, lane);
  return find_in(tasks_, light != nullptr ? *light : task_of(lane));
}

}  // namespace whylag::analysis
