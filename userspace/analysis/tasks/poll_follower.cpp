#include "analysis/tasks/poll_follower.h"

namespace whylag::analysis {
namespace {

// The client keeps the time of its last poll in whole milliseconds.
constexpr Duration kPollClockTick = 1ms;

}  // namespace

void PollFollower::on_state(Instant time, const ClientState& state) {
  const Tid thread = thread_of(state.poller);
  std::erase_if(pollers_,
                [&](const auto& entry) { return entry.second.client == state.client && entry.first != thread; });
  if (thread == Tid{}) return;
  Poller& poller = open_bounded(pollers_, thread, kMostHandlers);
  if (poller.thread != thread) poller = {.thread = thread, .client = state.client, .idle_at = time};
  // A thread that polls several clients is followed in the first.
  if (poller.client != state.client) return;
  poller.has_io_thread = state.protocol == RebalanceProtocol::consumer;
  if (!poller.unplaced.empty()) place_in_past(poller);
  if (state.last_poll >= context_.first_seen) on_unseen_poll(poller, std::min(*state.last_poll + kPollClockTick, time));
  note_records(poller, time, state);
  if (poller.unplaced.empty()) {
    poller.longest_turn.reset();
  } else if (poller.turn_start) {
    place(poller, *poller.turn_start);
  }
}

// A record that lies before the batch whose header was read is no younger than that batch.
void PollFollower::note_records(Poller& poller, Instant time, const ClientState& state) const {
  const auto before = std::exchange(poller.positions, {});
  for (const ClientState::Partition& each : first_of(state.partitions, kMostPartitions)) {
    if (!each.position) continue;
    poller.positions[each.partition] = *each.position;
    Offset next = before.contains(each.partition) ? before.at(each.partition) : *each.position;
    const auto take_below = [&](Offset end, std::optional<WallTime> timestamp) {
      end = std::min(end, *each.position);
      if (end <= next || !std::in_range<std::int32_t>(end - next)) return;
      const auto count = static_cast<std::uint32_t>(end - next);
      poller.unplaced.push_back(
          {state.client, each.partition, std::exchange(next, end), timestamp, {}, {}, {}, {}, count});
      if (timestamp) poller.timestamp_seen_at = time;
    };
    if (const auto& batch = each.last_batch) {
      take_below(batch->first_offset, batch->first_timestamp);
      const Offset first = next;
      take_below(batch->first_offset + 1, batch->first_timestamp);
      take_below(batch->last_offset + 1, batch->last_timestamp);
      // A batch leaves its producer only once its last record has been made.
      if (first == batch->first_offset && next == batch->last_offset + 1 && next > first + 1 && each.end) {
        const FetchedRecord rest{
            first + 1, batch->last_timestamp, {}, {}, static_cast<std::uint32_t>(next - first - 1)};
        const FetchedBatch fetched{first, next - 1, {{first, batch->first_timestamp}, rest}};
        poller.unplaced_batches.push_back(
            {state.client_id, state.group, Fetched{each.partition, *each.end, {fetched}}});
      }
    }
    take_below(*each.position, std::nullopt);
  }
  poller.unplaced_at = time;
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
