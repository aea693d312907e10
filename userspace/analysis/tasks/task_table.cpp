#include "analysis/tasks/task_table.h"

namespace whylag::analysis {
namespace {

constexpr std::uint32_t kFirstLightLane = 1U << 31U;
// One that only hands records on is found waiting for a peer or a timer more rarely than this.
constexpr double kOwnWorkShare = 0.05;

// A thread that waits for work does so in a library's queue, or in the loop that it was started with.
bool has_hung_in_its_work(const TaskTable::Task& task) {
  if (!task.is_thread() || !task.blocked || !task.blocked->is_first_seen ||
      task.blocked->time.length() < kBetweenFetches)
    return false;
  const Stack& stack = task.blocked->stack;
  const Cause cause = task.blocked->reason.cause;
  const bool is_in_own_code =
      stack.code && stack.code->function == stack.frames.front() && stack.code->function != stack.entry;
  return !stack.entry.empty() &&
         (cause == Cause::call || (cause == Cause::sleep && (!stack.code || stack.code->function != stack.entry)) ||
          task.last.awaiting == Awaiting::lock || task.last.awaiting == Awaiting::peer ||
          (cause == Cause::lock && is_in_own_code && task.last.awaiting == Awaiting::unknown));
}

// It has gone from one wait in its work to the next ever since whylag came.
bool was_never_idle(const TaskTable::Task& task) {
  constexpr std::uint64_t kFewestWaits = 2;
  return !task.has_been_idle && task.waits_in_work >= kFewestWaits;
}

// Readings have shown it to be in one call, in which it may wake many times.
bool is_in_long_call(const TaskTable::Task& task, const Wait& wait) {
  return task.last.protocol == Protocol::grpc && task.last.still_for > Duration::zero() &&
         wait.blocked - task.seen_at < kBetweenFetches;
}

std::optional<Reason> commonest(const std::map<Reason, int>& counts, int fewest) {
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most != counts.end() && most->second >= fewest ? std::optional{most->first} : std::nullopt;
}

}  // namespace

TaskTable::Task* TaskTable::open(Instant time, TaskId id) {
  if (Task* known = find_in(tasks_, id); known != nullptr || id == TaskId{} || tasks_.size() >= kMostTasks)
    return known;
  Task task{{.task = id}, time, time, time, thread_of(id)};
  if (!task.is_thread()) light_lanes_[task.lane = Tid{kFirstLightLane | lanes_given_++}] = id;
  return &tasks_.emplace(id, std::move(task)).first->second;
}

void TaskTable::on_seen(Instant time, TaskSeen seen) {
  Task* task = seen.has_ended ? find_in(tasks_, seen.task) : open(time, seen.task);
  if (task == nullptr) return;
  if (seen.duty != Duty::unknown && !seen.is_worker) {
    own_work_.vote(seen.duty == Duty::handling &&
                   (seen.awaiting == Awaiting::peer || seen.awaiting == Awaiting::timer));
    does_taker_await_task_ = seen.duty == Duty::handling && seen.awaiting == Awaiting::task;
  }
  has_workers_ |= seen.is_worker || seen.is_beside_workers;
  task->is_worker |= seen.is_worker;
  task->has_duty |= seen.is_worker;
  if (!task->is_thread()) {
    context_.has_light_tasks = true;
    if (!seen.has_ended) task->last.has_ended = false;
    end_answered_wait(*task, time, seen);
    follow_light_task(*task, time, seen);
  }
  const bool has_left_call =
      task->is_thread() && task->last.protocol == Protocol::grpc && seen.still_for < task->last.still_for;
  if (seen.has_ended || has_left_call) end_wait(*task);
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

// A coroutine that makes one call after another is found at the same line every time.
void TaskTable::end_answered_wait(Task& task, Instant time, TaskSeen& seen) const {
  if (seen.awaiting != Awaiting::peer || seen.socket == 0 || context_.has_goroutines) return;
  const Call* call = calls_.awaited_on(seen.socket);
  if (call != nullptr && call->kind == Call::Kind::request && !call->shares_socket() &&
      call->sent > time - seen.still_for + kAnswerGrace) {
    seen.still_for = std::max(time - call->sent, Duration{});
    if (task.blocked && task.blocked->time.begin < call->sent)
      task.seen_at = std::min(task.seen_at, call->sent - kBackToBack);
  }
}

// The kernel sees nothing of its waits, so each reading stands for the time until the next.
void TaskTable::follow_light_task(Task& task, Instant time, const TaskSeen& seen) {
  const bool is_new = task.first_seen == time || !task.blocked;
  if (is_new && (seen.is_worker || seen.duty == Duty::unknown) && !seen.has_ended) {
    // It is told of only once it has stood still.
    task.seen_at = task.booked_until =
        std::max(time - seen.still_for, task.first_seen == time ? Instant{} : task.booked_until);
  }
  const Instant first_read = std::max(time - seen.still_for, task.seen_at);
  if (task.blocked && seen.still_for == Duration::zero() && task.last.still_for > Duration::zero()) {
    if (seen.since_last_reading > Duration::zero())
      task.blocked->time.end = std::max(task.blocked->time.end, time - seen.since_last_reading / 2);
    book(task, task.blocked->time.end, true);
  }
  if (!task.blocked || first_read > task.seen_at + kNextToNothing) {
    // A handler that was waiting for records began this wait as they came, if that was just now.
    const Instant fed_at = task.is_partitions_handler ? task.fed_at : fed_at_;
    const bool was_just_fed =
        task.last.duty == Duty::polling && fed_at > first_read - kAnswerGrace && fed_at < first_read;
    const Instant began = std::max(was_just_fed ? fed_at + 1us : first_read, task.booked_until);
    book(task, began, false);
    end_wait(task);
    if (seen.duty != Duty::polling && !seen.stack.frames.empty())
      task.blocked = {seen.task,
                      {began, began},
                      {},
                      seen.stack,
                      first_read <= task.first_seen && first_read - context_.first_seen < kRestartTime};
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
  if (task.has_duty && end > task.booked_until && (!task.is_worker || (is_still && is_handler(task))))
    journal_.push_back({task.booked_until, span_of(task, end, is_still)});
  task.booked_until = std::max(task.booked_until, end);
}

void TaskTable::on_records(Instant time, const TopicPartition& partition) {
  fed_at_ = time;
  const TaskId* handler = find_in(handlers_, context_.topics.named(partition));
  if (Task* task = handler != nullptr ? find_in(tasks_, *handler) : nullptr) task->fed_at = time;
}

Reason TaskTable::reason_of(Task& task, const TaskSeen& seen, Interval began) {
  const auto call =
      seen.awaiting == Awaiting::peer ? calls_.find_awaited(seen.socket, began, seen.protocol) : std::nullopt;
  task.call_sent = call ? std::optional{call->sent} : std::nullopt;
  if (call && (is_handler(task) || (seen.socket != 0 && !call->shares_socket()))) {
    (call->id == CallId{} ? open_bounded(found_for_handler_, call->caller, kMostSockets)
                          : open_bounded(awaited_by_handler_, call->id, kMostCalls)) = is_handler(task);
    open_bounded(awaited_peers_, call->peer, kMostLinks) |= is_handler(task);
  }
  if (call) return call->peer;
  if (const auto peer = seen.protocol == Protocol::grpc ? calls_.only_peer_with_streams() : std::nullopt) return *peer;
  if (const auto peer = seen.awaiting == Awaiting::peer ? calls_.last_peer_on(seen.socket) : std::nullopt) return *peer;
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
    if (task.is_thread() || !task.blocked || !is_handler(task) || task.seen_at >= end) continue;
    ThreadSpan span =
        span_of(task, std::min(end, task.seen_at + kBetweenFetches), task.last.still_for > Duration::zero());
    span.is_provisional = true;
    journal_.push_back({task.booked_until, span});
  }
}

Instant TaskTable::start_of(const Task& task, const Wait& wait) {
  const bool is_on_the_same =
      wait.activity == Activity::futex
          ? Occupation{.futex = wait.futex}.is_on(task.timed_out_on) && task.last.awaiting == Awaiting::lock
          : wait.target.inode == task.timed_out_on;
  if (is_in_long_call(task, wait))
    return task.blocked ? task.blocked->time.begin : std::min(wait.blocked, task.seen_at - task.last.still_for);
  const bool goes_on = task.timed_out && wait.blocked - task.timed_out->end <= kReactionTime && is_on_the_same;
  return goes_on ? task.timed_out->begin : wait.blocked;
}

const TaskSeen* TaskTable::seen_in(Tid thread, const Wait& wait) const {
  static const TaskSeen kAtLock{.awaiting = Awaiting::lock};
  const TaskSeen* read = read_in(thread, wait);
  return read == nullptr && wait.woken - wait.blocked >= kReactionTime && locks_.contains(wait.futex) ? &kAtLock : read;
}

const TaskSeen* TaskTable::read_in(Tid thread, const Wait& wait) const {
  const Task* task = find_in(tasks_, task_of(thread));
  if (task == nullptr || task->last.awaiting == Awaiting::nothing || task->last.has_ended) return nullptr;
  const Instant began = start_of(*task, wait);
  // A wait that began before the window is timed from the first snapshot, which may follow the first reading.
  const bool is_from_before = began - context_.first_seen < kShortestLongPoll;
  // A thread is taken to stand still until the news that it has run comes out of the ring.
  const Instant read_at = is_from_before ? task->seen_at + (wait.in_progress ? kAnswerGrace : Duration{})
                                         : task->seen_at - task->last.still_for;
  const bool is_of_this_wait =
      read_at >= began || is_in_long_call(*task, wait) || (task->blocked && task->blocked->time.begin == began);
  return task->seen_at <= wait.woken && is_of_this_wait ? &task->last : nullptr;
}

void TaskTable::note_blocked(Task& task, const Wait& wait, Instant start, Reason reason, const TaskSeen& seen) {
  const bool is_first =
      start - context_.first_seen < (is_in_long_call(task, wait) ? kRestartTime : kShortestLongPoll) &&
      task.polled_at == Instant::min();
  if (reason.cause != Cause::call && is_in_long_call(task, wait)) {
    const auto found = calls_.find_awaited(0, {is_first ? Instant{} : start - kAnswerGrace, start}, Protocol::grpc);
    reason = found ? found->peer : calls_.only_peer_with_streams().value_or(reason);
  }
  task.blocked = {seen.task, {start, wait.woken}, reason, seen.stack, is_first};
  const Interval began{is_first ? Instant{} : start - kLongestRequest, start + kLongestRequest};
  const auto call = reason.cause == Cause::call ? calls_.find_awaited(wait.target.inode, began) : std::nullopt;
  task.call_sent = call ? std::optional{call->sent} : std::nullopt;
}

void TaskTable::note_rest(Task& task, const Wait& wait, Reason reason) const {
  const Stack& stack = task.last.stack;
  const auto sleeping_frames = whylag::first_of(stack.frames, 4);
  const bool is_in_own_loop =
      stack.code ? stack.code->function == stack.entry : std::ranges::count(sleeping_frames, stack.entry) > 0;
  // A server that waits for its clients is at rest.
  const bool is_in_call = reason.cause == Cause::call && context_.reasons.name(reason).kind != kInbound;
  const bool is_in_work = is_in_call || (wait.activity == Activity::sleep && !is_in_own_loop);
  const Duration length = wait.woken - wait.blocked;
  task.has_been_idle |= task.first_seen - context_.first_seen > kRestartTime ||
                        length >= (is_in_work ? kBetweenHeartbeats : context_.thresholds().slow);
  if (!wait.in_progress && is_in_work && length >= context_.thresholds().slow) ++task.waits_in_work;
}

void TaskTable::on_wait(Tid thread, const Wait& wait, Reason reason) {
  Task* task = find_in(tasks_, task_of(thread));
  if (task == nullptr || (wait.activity == Activity::runnable && (!wait.in_progress || task->timed_out))) return;
  const TaskSeen* seen = wait.activity == Activity::runnable ? nullptr : read_in(thread, wait);
  // A JVM's threads each park on a futex of their own.
  if (seen != nullptr && seen->awaiting == Awaiting::lock && seen->holder == TaskId{} && wait.futex != 0 &&
      !context_.threads_are_tasks && wait.woken - wait.blocked >= context_.thresholds().slow)
    open_bounded(locks_, wait.futex, kMostLinks) = wait.woken;
  const Instant start = start_of(*task, wait);
  if (task->blocked && task->blocked->time.begin != start) end_wait(*task);
  if (seen != nullptr && seen->duty != Duty::polling && !seen->stack.frames.empty()) {
    note_blocked(*task, wait, start, reason, *seen);
    reason = task->blocked->reason;
  }
  has_taker_called_ |=
      task->has_duty && !task->is_worker && reason.cause == Cause::call && wait.activity == Activity::read;
  note_rest(*task, wait, reason);
  if (wait.in_progress) return;
  const bool may_go_on =
      (wait.timed && !wait.waker && task->last.awaiting == Awaiting::lock) ||
      (wait.target.inode != 0 && wait.timeout > Duration::zero() && wait.woken - wait.blocked >= wait.timeout);
  task->timed_out = may_go_on ? std::optional{Interval{start, wait.woken}} : std::nullopt;
  task->timed_out_on = wait.futex + wait.target.inode;
  if (!may_go_on && !is_in_long_call(*task, wait)) end_wait(*task);
}

void TaskTable::find_hung_workers(const std::function<bool(const Stack&)>& is_workers) {
  // Several that are started alike and never rest, beside takers that wait for no peer, are a pool with a backlog.
  std::map<std::string, int> restless;
  for (const auto& [id, task] : tasks_) {
    if (was_never_idle(task) && !task.last.stack.entry.empty() && !has_taker_called_) ++restless[task.last.stack.entry];
  }
  for (auto& [id, task] : tasks_) {
    if (!task.is_thread() || (task.has_duty && !task.is_worker)) continue;
    task.has_duty = task.is_worker =
        !do_takers_work() &&
        (task.last.is_worker || (has_hung_in_its_work(task) && is_workers(task.blocked->stack)) ||
         (was_never_idle(task) && (is_workers(task.last.stack) || restless[task.last.stack.entry] > 1)));
  }
}

std::optional<bool> TaskTable::is_handlers(const Call& call) const {
  const bool is_found = call.kind == Call::Kind::unasked && call.sent <= context_.first_seen;
  const bool* known = is_found ? find_in(found_for_handler_, call.caller) : find_in(awaited_by_handler_, call.id);
  const bool are_handlers_known = do_takers_work() || has_workers();
  return known != nullptr && (*known || are_handlers_known) ? std::optional{*known} : std::nullopt;
}

bool TaskTable::is_awaited_only_by_strangers(Reason peer) const {
  const bool* has_handler_waited = find_in(awaited_peers_, peer);
  return has_handler_waited != nullptr && !*has_handler_waited;
}

std::optional<Reason> TaskTable::hung_strangers() const {
  std::map<Stack, std::map<Reason, int>> alike;
  for (const auto& [id, task] : tasks_) {
    if (!task.has_duty && has_hung_in_its_work(task)) ++alike[task.blocked->stack][task.blocked->reason];
  }
  for (const auto& [stack, counts] : alike) {
    if (const auto reason = commonest(counts, 2)) return reason;
  }
  return std::nullopt;
}

std::optional<Reason> TaskTable::holding_up_workers() const {
  std::map<Reason, int> counts;
  for (const auto& [id, task] : tasks_) {
    const bool is_in_pool = !task.has_duty && has_hung_in_its_work(task) && runs_in_executor(task.blocked->stack);
    if ((task.is_worker || is_in_pool) && task.blocked && task.blocked->reason != reason::unknown)
      ++counts[task.blocked->reason];
  }
  return counts.empty() ? hung_strangers() : commonest(counts, 1);
}

std::vector<const TaskTable::Task*> TaskTable::deadlock_behind(const Task& task) const {
  std::vector<const Task*> chain;
  for (const Task* next = &task; chain.size() < kLongestChain; next = find_in(tasks_, next->last.holder)) {
    if (next == nullptr || next->last.awaiting != Awaiting::lock || !next->blocked ||
        next->blocked->time.length() < kShortestLongPoll)
      break;
    if (const auto again = std::ranges::find(chain, next); again != chain.end()) return {again, chain.end()};
    chain.push_back(next);
  }
  return {};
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
  // Its memory may since hold something else.
  std::erase_if(locks_, [now](const auto& entry) { return now - entry.second > kMemory; });
  std::erase_if(tasks_, [&](const auto& entry) {
    const Task& task = entry.second;
    if (task.blocked) context_.reasons.keep(task.blocked->reason);
    const bool is_gone = task.last.has_ended || (now - task.seen_at > kMemory && !(task.blocked && task.is_thread()));
    if (is_gone) light_lanes_.erase(task.lane);
    return is_gone;
  });
}

bool TaskTable::do_takers_work() const { return own_work_.value() > kOwnWorkShare; }

bool TaskTable::is_handler(const Task& task) const {
  if (!task.has_duty || task.last.has_ended) return false;
  // What is started by a task that does its records' work itself is some side job, unless it waits for that.
  if (task.is_worker) return task.is_thread() || !do_takers_work() || does_taker_await_task_;
  return task.is_named_by_client || task.polled_at > Instant::min() || task.last.awaiting == Awaiting::lock ||
         (task.blocked && task.blocked->reason.cause == Cause::call) ||
         (polled_at_ < task.seen_at - kLongestRetry && task.seen_at > task.first_seen);
}

const TaskTable::Task* TaskTable::on_lane(Tid lane) const {
  const TaskId* light = find_in(light_lanes_, lane);
  return find_in(tasks_, light != nullptr ? *light : task_of(lane));
}

}  // namespace whylag::analysis
