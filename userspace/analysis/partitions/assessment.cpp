#include "analysis/partitions/assessment.h"

namespace whylag::analysis {
namespace {

using Kind = Stall::Kind;

struct Assessor : Assessment {
  const Custody& custody;
  const Accounts& accounts;
  const Rebalances& rebalances;
  const Context& context;
  Instant now;
  const Account& account = accounts.all().at(lag.partition);
  const Fetches& fetches = account.fetches;
  Duration budget = context.thresholds().budget_of(lag.partition.topic);
  bool is_looping = account.rewinds.go_on(now) && !accounts.is_refetching(now);

  [[nodiscard]] Stall stall_since(Instant since, Kind kind, std::uint64_t count = 0) const {
    Stall found{kind, now - std::min(since, now), lag.partition, lag.position, {}, true, count, records_wait()};
    found.broker = fetches.broker;
    if (kind == Kind::fetch_error) found.error = fetches.error;
    return found;
  }

  // No answer has named it, and one would have if it had records: a fetch session names only what changes, and a broker
  // holds a fetch only while it has nothing.
  [[nodiscard]] bool is_vouched_for() const {
    if (fetches.answered_at || account.owner == Account::Owner::nobody || account.in_client.is_paused || records_wait())
      return false;
    const auto& request = fetches.request;
    if (!request) return accounts.overview().session_vouches_until > now - budget;
    return fetches.is_awaited(now) && !request->waits_for_bytes &&
           accounts.follows_unseen_fetch(request->time, request->max_wait);
  }

  // A commit alone may trail by a transaction's marker, or because the application commits a record's own offset.
  [[nodiscard]] bool records_wait() const {
    return custody.oldest || lag.records > (account.finished_to || fetches.fetched_to ? 0 : 1);
  }

  void find_position() {
    // Records that were fetched before whylag came may be in the client until the handler passes them, or runs dry.
    const bool is_past_unseen = fetches.first_offset && (account.finished_to >= fetches.first_offset ||
                                                         custody.caught_up_at >= fetches.first_seen);
    std::optional<Offset>& position = lag.position;
    position = account.finished_to ? account.finished_to : account.committed;
    if (!position && account.owner == Account::Owner::nobody) position = account.log_start;
    if (is_past_unseen) position = std::max(fetches.fetched_to, account.finished_to);
    if (is_past_unseen && custody.first_in_flight) position = custody.first_in_flight->offset;
    if (const auto& oldest = custody.oldest; oldest && (position || custody.taken_at))
      position = custody.taken_at ? oldest->offset : std::min(*position, oldest->offset);
    if (custody.may_hold_unseen) position = account.committed;
    if (custody.lowest_in_hand)
      position = std::min(position.value_or(*custody.lowest_in_hand), *custody.lowest_in_hand);
    if (is_looping) position = account.rewinds.offset;
    if (!position) position = account.in_client.position;
  }

  void measure_lag() {
    const EndOffsets& ends = fetches.ends;
    const auto& oldest = custody.oldest;
    const auto position = lag.position;
    lag.unseen_for =
        now - std::max(fetches.answered_at.value_or(account.known_since), account.last_taken.value_or(Instant::min()));
    // An end that the handler has passed is too old to say anything.
    if (ends.latest() >= std::max(position.value_or(0), oldest ? oldest->offset + 1 : 0)) {
      lag.end = ends.latest();
      if (ends.seen_at() != Instant{}) lag.end_age = now - ends.seen_at();
      lag.produced_per_second = ends.rate().per_second(kShortestRateSpan);
      if (position) lag.records = *lag.end - *position;
    }
    const auto created = oldest ? origin_of(*oldest, now, context).time : std::nullopt;
    if (created) lag.least_age = std::max(now - *created, Duration::zero());
    if (created && (oldest->offset == position || custody.lowest_in_hand)) lag.age = lag.most_age = lag.least_age;
    if (lag.records == 0) lag.age = lag.most_age = Duration::zero();
    // With hooks alone, the records that have been finished speak for those that follow.
    if (!fetches.request && !lag.end && !oldest && account.last_taken) lag.most_age = Duration::zero();
    if (!position || lag.age) return;

    // The record at the position has not been seen, but the ends say when the broker had it.
    const auto unfinished = oldest ? oldest->offset : std::max({position, fetches.fetched_to, account.finished_to});
    const bool is_position_sure = account.finished_to || fetches.fetched_to || position == account.log_start;
    if (const auto taken = account.in_client.position; taken && !is_position_sure && lag.end > *taken + 1)
      lag.least_age = std::max(lag.least_age, now - ends.present_at(*taken).value_or(now));
    if (const auto present = ends.present_at(*unfinished); present && is_position_sure)
      lag.least_age = std::max(lag.least_age, now - *present);
    if (const auto absent = ends.absent_at(*position); absent > Instant::min())
      lag.most_age = std::min(lag.most_age.value_or(Duration::max()), now - absent);
    const auto& first = custody.first_in_flight;
    if (const auto made = first && first->offset == position ? origin_of(*first, now, context).time : std::nullopt)
      lag.most_age = std::max(now - *made, Duration::zero());
  }

  [[nodiscard]] std::optional<Instant> waiting_since() const {
    if (!records_wait()) return std::nullopt;
    const auto& oldest = custody.oldest;
    const Offset offset = oldest ? oldest->offset : std::max(lag.position, fetches.fetched_to).value_or(0);
    const auto since = oldest && oldest->delivery ? oldest->delivery->arrived : fetches.ends.present_at(offset);
    return since ? std::optional{std::max({*since, account.progressed_at, account.known_since})} : std::nullopt;
  }

  // A pool is busy with what has been fetched of it, and the client may well have paused until that is done.
  [[nodiscard]] bool is_worked_off() const {
    return custody.handler == kPool && custody.first_in_flight && custody.caught_up_at < now - kBetweenFetches &&
           custody.progressed_at > now - kBetweenFetches;
  }

  // The client's failures to fetch count only while the handler is there to take what would come.
  [[nodiscard]] std::optional<Stall> find_fetch_stall() const {
    if (!fetches.error.empty() && now - fetches.failing.end <= kLongestRetry)
      return stall_since(fetches.failing.begin, Kind::fetch_error);
    if (const Interval pause = account.in_client.pause; account.in_client.is_paused && pause.length() > budget &&
                                                        custody.caught_up_at > pause.begin &&
                                                        !fetches.is_awaited(now) && !is_worked_off())
      return stall_since(std::max(pause.begin, waiting_since().value_or(pause.begin)), Kind::paused);
    // When the client last showed any interest in the partition, or could not.
    const Instant asked = fetches.request ? fetches.request->time : account.last_taken.value_or(account.known_since);
    const Instant last_fetched =
        std::max({asked, rebalances.last_finished_before(now).value_or(asked), fetches.answered_at.value_or(asked),
                  std::min(accounts.overview().throttled_until, now)});
    const Instant due = fetches.unanswered_since ? *fetches.unanswered_since + fetches.request->max_wait : last_fetched;
    // An answer, or the next fetch, may be among what was lost.
    if (rebalances.is_in_progress() || now - std::max(due, context.events_lost_until) <= kBetweenFetches)
      return std::nullopt;
    if (context.brokers.refusing(now).contains(fetches.broker)) return stall_since(due, Kind::refused);
    if (custody.caught_up_at <= due + kAnswerGrace || (!fetches.unanswered_since && is_worked_off()))
      return std::nullopt;
    if (fetches.unanswered_since)
      return stall_since(due, fetches.abandoned_bytes ? Kind::oversized_answer : Kind::no_answer,
                         fetches.abandoned_bytes.value_or(0));
    if (context.is_wire_hidden && account.in_client.client) return std::nullopt;
    if (context.is_wire_hidden ? !records_wait() || custody.oldest : is_vouched_for()) return std::nullopt;
    // Until some fetch is seen, the one that was in flight when whylag came may still be out.
    if (!accounts.overview().first_fetch && !records_wait() && now - context.first_seen < kLongestRetry)
      return std::nullopt;
    return stall_since(std::max(due, waiting_since().value_or(due)), Kind::paused);
  }

  [[nodiscard]] std::optional<Stall> find_stall() const {
    const auto waiting = waiting_since();
    if (account.owner == Account::Owner::nobody)
      return waiting ? std::optional{stall_since(*waiting, Kind::unowned)} : std::nullopt;
    if (const Rewinds& rewinds = account.rewinds; is_looping)
      return stall_since(rewinds.time.begin, rewinds.are_by_rebalance ? Kind::repeating : Kind::retrying,
                         rewinds.count + 1);
    if (auto of_fetches = find_fetch_stall()) return of_fetches;
    if (!waiting || rebalances.is_in_progress()) return std::nullopt;
    // A record that waits its turn behind other partitions is not stuck, nor one that an idle handler's client holds.
    const Instant caught_up = context.is_read_from_state ? Instant::min() : custody.caught_up_at;
    const Instant moved = custody.is_handler_seen ? std::max(custody.progressed_at, caught_up) : *waiting;
    return stall_since(std::max(*waiting, moved), Kind::waiting);
  }

  [[nodiscard]] PartitionState state() const {
    const Delay delay = stall ? stall->delay() : Delay::unknown;
    if (delay == Delay::fetch_error || delay == Delay::no_answer) return PartitionState::failing;
    if (delay == Delay::paused) return PartitionState::paused;
    if (stall && (stall->kind != Kind::waiting || stall->time >= context.thresholds().too_long(lag.partition)))
      return PartitionState::blocked;
    // Would a record that has reached the broker be known of, or still be within its budget? With hooks alone, the only
    // sign is that records go on coming.
    const Duration patience = std::clamp(10 * account.usual_gap, kBetweenFetches, kLongestRetry);
    const bool is_current =
        (fetches.is_awaited(now) && fetches.answered_at) || is_vouched_for() ||
        (fetches.ends.latest() && fetches.ends.seen_at() >= now - std::max(budget, kBetweenFetches)) ||
        (!fetches.request && account.last_taken >= now - std::max(budget, patience));
    if (is_current) return lag.records == 0 || is_vouched_for() ? PartitionState::caught_up : PartitionState::flowing;
    const bool moves = custody.oldest || (records_wait() && custody.progressed_at >= now - kLongestRetry);
    return moves && custody.is_handler_seen ? PartitionState::flowing : PartitionState::unseen;
  }
};

}  // namespace

Assessment assess(const TopicPartition& key, const Custody& custody, const Accounts& accounts,
                  const Rebalances& rebalances, const Context& context, Instant now) {
  Assessor assessor{
      {{.partition = key, .committed = accounts.all().at(key).committed}}, custody, accounts, rebalances, context, now};
  assessor.find_position();
  assessor.measure_lag();
  assessor.stall = assessor.find_stall();
  PartitionLag& lag = assessor.lag;
  lag.state = assessor.state();
  lag.error = assessor.stall ? assessor.stall->error : "";
  // That nothing waited when it was last seen says nothing of now.
  if (lag.records == 0 && lag.state != PartitionState::caught_up)
    std::tie(lag.records, lag.age, lag.most_age) = std::tie(std::nullopt, std::nullopt, std::nullopt);
  return {lag, assessor.stall};
}

Origin origin_of(const Record& record, Instant now, const Context& context) {
  if (!record.timestamp) return {};
  const Instant stamped = context.settings.instant_of(*record.timestamp);
  const auto& delivery = record.delivery;
  if (delivery && delivery->offered_after > stamped + kEventTimeAge) return {delivery->offered_by, true};
  if (now - stamped > kEventTimeAge && context.topics.carries_event_time(record.partition.topic, now - kLongMemory))
    return {std::nullopt, true};
  // It may have been stamped before this host's clock was stepped.
  return stamped < context.settings.clock_stepped_at ? Origin{} : Origin{stamped};
}

}  // namespace whylag::analysis
