#include "analysis/tasks/poll_follower.h"

namespace whylag::analysis {
namespace {

// The client keeps the time of its last poll in whole milliseconds.
constexpr Duration kPollClockTick = 1ms;

bool is_in_commit(const Stack& stack) {
  return std::ranges::any_of(stack.frames,
                             [](const auto& frame) { return frame.starts_with("KafkaConsumer.commitSync"); });
}

}  // namespace

void PollFollower::note_start(Instant time, const ClientState& state) {
  if (!starts_.contains(state.client)) open_bounded(starts_, state.client, kMostClients).follow(time, state, context_);
}

void PollFollower::on_state(Instant time, const ClientState& state) {
  const Tid thread = thread_of(state.poller);
  std::erase_if(pollers_,
                [&](const auto& entry) { return entry.second.client == state.client && entry.first != thread; });
  if (thread == Tid{}) return note_start(time, state);
  Poller& poller = open_bounded(pollers_, thread, kMostHandlers);
  if (poller.thread != thread) {
    poller = {.thread = thread, .client = state.client, .idle_at = time};
    if (auto start = starts_.extract(state.client)) poller.positions = std::move(start.mapped());
  }
  // A thread that polls several clients is followed in the first.
  if (poller.client != state.client) return;
  poller.has_io_thread = state.protocol == RebalanceProtocol::consumer;
  if (!poller.unplaced.empty()) place_in_past(poller);
  if (state.last_poll >= context_.first_seen) on_unseen_poll(poller, std::min(*state.last_poll + kPollClockTick, time));
  Positions::Taken taken = poller.positions.follow(time, state, context_);
  std::ranges::move(taken.records, std::back_inserter(poller.unplaced));
  std::ranges::move(taken.batches, std::back_inserter(poller.unplaced_batches));
  poller.unplaced_at = time;
  if (taken.has_timestamp) poller.timestamp_seen_at = time;
  is_in_doubt_ |= taken.may_have_waited_unseen;
  if (poller.unplaced.empty()) {
    poller.longest_turn.reset();
  } else if (poller.turn_start) {
    place(poller, *poller.turn_start);
  }
}

// A poll that found records in the client's buffer made no system call.
void PollFollower::on_unseen_poll(Poller& poller, Instant time) {
  if (poller.polled_until && time <= *poller.polled_until + 2 * kPollClockTick) return;
  if (poller.polled_until && !poller.turn_start) end_turn(poller, {*poller.polled_until, time});
  if (poller.worked_at <= time + kPollClockTick) return on_poll(poller.thread, {time, time});
  if (poller.turn_start) end_turn(poller, {*poller.turn_start, time});
  tell(poller, time, PollEntered{poller.client}, true);
  tell(poller, time, PollReturned{poller.client}, true);
  poller.polled_until = poller.turn_start = time;
}

// A commit that the application waits for goes to the coordinator, on a connection that no fetch uses. Once a stack has
// shown a handler waiting there, all such waits are its work.
void PollFollower::on_transfer(const Event& at, const Transfer& transfer) {
  Poller* poller = find_in(pollers_, at.tid);
  if (poller == nullptr || transfer.peer.name.empty()) return;
  const std::uint64_t socket = transfer.peer.inode;
  const bool is_to_broker =
      transfer.peer.protocol == Protocol::tls && context_.brokers.has_tls_port(transfer.peer.name);
  const bool is_commit = socket == poller->commit_socket && at.time - poller->commit_seen_at < kMemory;
  const bool was_in_call = poller->awaited != 0;
  if (transfer.is_send) poller->last_sent_on = is_to_broker ? socket : 0;
  if (transfer.is_send && is_commit) poller->awaited = socket;
  if (!transfer.is_send && socket == poller->awaited) poller->awaited = 0;
  if (!is_to_broker || poller->awaited != 0) return on_work(at.tid, at.time);
  if (!was_in_call && !is_commit) on_poll(at.tid, {at.time, at.time});
}

void PollFollower::on_wait(const Event& at, const Wait& wait, const WaitSigns& signs) {
  Poller* poller = find_in(pollers_, at.tid);
  if (poller == nullptr || wait.activity == Activity::runnable) return;
  const bool is_in_client = poller->has_io_thread ? wait.activity == Activity::futex && signs.is_for_clients_thread
                                                  : wait.activity == Activity::multiplex;
  const bool is_handlers = signs.seen != nullptr && signs.seen->duty == Duty::handling;
  if (is_in_client && is_handlers && is_in_commit(signs.seen->stack)) {
    poller->awaited = poller->commit_socket = poller->last_sent_on;
    poller->commit_seen_at = at.time;
    poller->commit_stack = signs.seen->stack;
  } else if (signs.seen != nullptr && signs.seen->duty == Duty::polling) {
    poller->awaited = 0;
  }
  const bool is_as_last_commit = poller->has_io_thread && signs.last_seen != nullptr &&
                                 !poller->commit_stack.frames.empty() && signs.last_seen->stack == poller->commit_stack;
  const bool is_poll = is_in_client && !is_handlers && poller->awaited == 0 && !is_as_last_commit;
  is_poll ? on_poll(at.tid, {wait.blocked, at.time}) : on_work(at.tid, wait.blocked);
}

void PollFollower::on_poll(Tid thread, Interval time) {
  Poller* poller = find_in(pollers_, thread);
  if (poller == nullptr) return;
  const Instant entered = std::max(time.begin, poller->turn_start.value_or(time.begin));
  if (poller->turn_start) end_turn(*poller, {*poller->turn_start, entered});
  if (poller->turn_start || !poller->polled_until) tell(*poller, entered, PollEntered{poller->client}, false);
  poller->turn_start.reset();
  if (!poller->unplaced.empty()) place_in_past(*poller);
  poller->polled_until = std::max(poller->polled_until.value_or(time.end), time.end);
  if (time.length() >= kBackToBack) poller->idle_at = time.end;
}

void PollFollower::on_work(Tid thread, Instant time) {
  Poller* poller = find_in(pollers_, thread);
  if (poller == nullptr) return;
  poller->worked_at = std::max(poller->worked_at, time);
  if (poller->turn_start || !poller->polled_until) return;
  const Instant start = *poller->polled_until;
  if (!poller->unplaced.empty() && start > poller->unplaced_at) place_in_past(*poller);
  poller->turn_start = start;
  tell(*poller, start, PollReturned{poller->client}, false);
  if (!poller->unplaced.empty()) place(*poller, start);
}

void PollFollower::end_turn(Poller& poller, Interval turn) {
  if (!poller.longest_turn || turn.length() > poller.longest_turn->length()) poller.longest_turn = turn;
}

// With no timestamp a record is timed from when it was taken, which is when it came only if the thread was idle.
void PollFollower::place(Poller& poller, Instant turn_start) {
  for (KafkaFact& batch : std::exchange(poller.unplaced_batches, {})) tell(poller, turn_start, std::move(batch), true);
  for (RecordTaken& record : std::exchange(poller.unplaced, {})) {
    const bool may_have_waited =
        turn_start - poller.idle_at > context_.thresholds().budget_of(record.partition.topic) ||
        poller.timestamp_seen_at < turn_start - kRecentPast;
    is_in_doubt_ |= !record.timestamp && may_have_waited && turn_start - context_.first_seen > kBetweenFetches;
    // It may be of a later turn than the one that stands for it.
    const Clocks& clocks = context_.settings.start;
    const WallTime taken = clocks.to_wall(turn_start);
    if (!record.timestamp || (record.timestamp > taken && record.timestamp <= clocks.to_wall(poller.unplaced_at)))
      record.timestamp = taken;
    tell(poller, turn_start, std::move(record), true);
  }
  poller.longest_turn.reset();
}

// Which of the turns between two readings took which record is not known, so the longest stands for all.
void PollFollower::place_in_past(Poller& poller) {
  const Instant last_poll = std::min(poller.polled_until.value_or(poller.unplaced_at), poller.unplaced_at);
  const Interval turn = poller.longest_turn.value_or(Interval{last_poll, last_poll});
  tell(poller, turn.begin, PollReturned{poller.client}, true);
  place(poller, turn.begin);
  tell(poller, turn.end, PollEntered{poller.client}, true);
}

void PollFollower::tell(const Poller& poller, Instant time, decltype(Event::what) what, bool is_late) const {
  listener_({.time = std::max(time, context_.first_seen), .tid = poller.thread, .what = std::move(what)}, is_late);
}

}  // namespace whylag::analysis
