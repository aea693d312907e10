#include "analysis/partitions/assessment.h"

namespace whylag::analysis {

using Kind = Stall::Kind;

Assessment::Assessment(const Accounts::Map::value_type& account, const Custody& custody, const Accounts& accounts,
                       const Rebalances& rebalances, const Context& context, Instant now)
    : lag{.partition = account.first, .committed = account.second.committed},
      account_(account.second),
      custody_(custody),
      accounts_(accounts),
      rebalances_(rebalances),
      context_(context),
      now_(now) {
  find_position();
  measure_lag();
  stall = find_stall();
  lag.state = state();
  lag.error = stall ? stall->error : "";
  // That nothing waited when it was last seen says nothing of now.
  if (lag.records != 0 || lag.state == PartitionState::caught_up) return;
  lag.records.reset();
  lag.age = lag.most_age = std::nullopt;
}

Stall Assessment::stall_since(Instant since, Kind kind, std::uint64_t count) const {
  return {kind,
          now_ - std::min(since, now_),
          lag.partition,
          lag.position,
          {},
          true,
          count,
          records_wait(),
          fetches_.broker,
          kind == Kind::fetch_error ? fetches_.error : ""};
}

// No answer has named it, and one would have if it had records: a fetch session names only what changes, and a broker
// holds a fetch only while it has nothing.
bool Assessment::is_vouched_for() const {
  if (fetches_.answered_at || account_.owner == Account::Owner::nobody || records_wait()) return false;
  const auto& request = fetches_.request;
  if (!request) return accounts_.overview().session_vouches_until > now_ - budget_;
  return fetches_.is_awaited(now_) && !request->waits_for_bytes &&
         accounts_.follows_unseen_fetch(request->time, request->max_wait);
}

// A commit alone may trail by a transaction's marker, or because the application commits a record's own offset.
bool Assessment::records_wait() const {
  return custody_.oldest || lag.records > (account_.finished_to || fetches_.fetched_to ? 0 : 1);
}

void Assessment::find_position() {
  // Records that were fetched before whylag came may be in the client until the handler passes them, or runs dry.
  const bool is_past_unseen = fetches_.first_offset && (account_.finished_to >= fetches_.first_offset ||
                                                        custody_.caught_up_at >= fetches_.first_seen);
  std::optional<Offset>& position = lag.position;
  position = account_.finished_to ? account_.finished_to : account_.committed;
  if (!position && account_.owner == Account::Owner::nobody) position = account_.log_start;
  if (is_past_unseen)
    position =
        custody_.first_in_flight ? custody_.first_in_flight : std::max(fetches_.fetched_to, account_.finished_to);
  if (const auto& oldest = custody_.oldest; oldest && (position || custody_.taken_at))
    position = custody_.taken_at ? oldest->offset : std::min(*position, oldest->offset);
  if (custody_.may_hold_unseen) position = account_.committed;
  if (custody_.lowest_in_hand)
    position = std::min(position.value_or(*custody_.lowest_in_hand), *custody_.lowest_in_hand);
  if (is_looping_) position = account_.rewinds.offset;
}

void Assessment::measure_lag() {
  const EndOffsets& ends = fetches_.ends;
  const auto& oldest = custody_.oldest;
  const auto position = lag.position;
  lag.unseen_for = now_ - std::max(fetches_.answered_at.value_or(account_.known_since),
                                   account_.last_taken.value_or(Instant::min()));
  // An end that the handler has passed is too old to say anything.
  if (ends.latest() >= std::max(position.value_or(0), oldest ? oldest->offset + 1 : 0)) {
    lag.end = ends.latest();
    lag.end_age = now_ - ends.seen_at();
    lag.produced_per_second = ends.rate().per_second(kShortestRateSpan);
    if (position) lag.records = *lag.end - *position;
  }
  const auto created = oldest ? origin_of(*oldest, now_, context_).time : std::nullopt;
  if (created) lag.least_age = std::max(now_ - *created, Duration::zero());
  if (created && (oldest->offset == position || custody_.lowest_in_hand)) lag.age = lag.most_age = lag.least_age;
  if (lag.records == 0) lag.age = lag.most_age = Duration::zero();
  // With hooks alone, the records that have been finished speak for those that follow.
  if (!fetches_.request && !lag.end && !oldest && account_.last_taken) lag.most_age = Duration::zero();
  if (!position || lag.age) return;

  // The record at the position has not been seen, but the ends say when the broker had it.
  const auto unfinished = oldest ? oldest->offset : std::max({position, fetches_.fetched_to, account_.finished_to});
  const bool is_position_sure = account_.finished_to || fetches_.fetched_to || position == account_.log_start;
  if (const auto present = ends.present_at(*unfinished); present && is_position_sure)
    lag.least_age = std::max(lag.least_age, now_ - *present);
  if (const auto absent = ends.absent_at(*position); absent > Instant::min()) lag.most_age = now_ - absent;
}

std::optional<Instant> Assessment::waiting_since() const {
  if (!records_wait()) return std::nullopt;
  const auto& oldest = custody_.oldest;
  const Offset offset = oldest ? oldest->offset : std::max(lag.position, fetches_.fetched_to).value_or(0);
  const auto since = oldest && oldest->delivery ? oldest->delivery->arrived : fetches_.ends.present_at(offset);
  return since ? std::optional{std::max({*since, account_.progressed_at, account_.known_since})} : std::nullopt;
}

// The client's failures to fetch count only while the handler is there to take what would come.
std::optional<Stall> Assessment::find_fetch_stall() const {
  if (!fetches_.error.empty() && now_ - fetches_.failing.end <= kLongestRetry)
    return stall_since(fetches_.failing.begin, Kind::fetch_error);
  // When the client last showed any interest in the partition, or could not.
  const Instant asked = fetches_.request ? fetches_.request->time : account_.last_taken.value_or(account_.known_since);
  const Instant last_fetched =
      std::max({asked, rebalances_.last_finished_before(now_).value_or(asked), fetches_.answered_at.value_or(asked),
                std::min(accounts_.overview().throttled_until, now_)});
  const Instant due =
      fetches_.unanswered_since ? *fetches_.unanswered_since + fetches_.request->max_wait : last_fetched;
  if (rebalances_.is_in_progress() || now_ - due <= kBetweenFetches) return std::nullopt;
  if (context_.brokers.refusing(now_).contains(fetches_.broker)) return stall_since(due, Kind::refused);
  if (custody_.caught_up_at <= due + kAnswerGrace) return std::nullopt;
  if (fetches_.unanswered_since)
    return stall_since(due, fetches_.abandoned_bytes ? Kind::oversized_answer : Kind::no_answer,
                       fetches_.abandoned_bytes.value_or(0));
  if (context_.is_wire_hidden ? !records_wait() || custody_.oldest : is_vouched_for()) return std::nullopt;
  // Until some fetch is seen, the one that was in flight when whylag came may still be out.
  if (!accounts_.overview().first_fetch && !records_wait() && now_ - context_.first_seen < kLongestRetry)
    return std::nullopt;
  return stall_since(std::max(due, waiting_since().value_or(due)), Kind::paused);
}

std::optional<Stall> Assessment::find_stall() const {
  const auto waiting = waiting_since();
  if (account_.owner == Account::Owner::nobody)
    return waiting ? std::optional{stall_since(*waiting, Kind::unowned)} : std::nullopt;
  if (const Rewinds& rewinds = account_.rewinds; is_looping_)
    return stall_since(rewinds.time.begin, rewinds.are_by_rebalance ? Kind::repeating : Kind::retrying,
                       rewinds.count + 1);
  if (auto of_fetches = find_fetch_stall()) return of_fetches;
  if (!waiting || rebalances_.is_in_progress()) return std::nullopt;
  // A record that waits its turn behind other partitions is not stuck, nor one that an idle handler's client holds.
  const Instant moved = custody_.is_handler_seen ? std::max(custody_.progressed_at, custody_.caught_up_at) : *waiting;
  return stall_since(std::max(*waiting, moved), Kind::waiting);
}

PartitionState Assessment::state() const {
  const Delay delay = stall ? stall->delay() : Delay::unknown;
  if (delay == Delay::fetch_error || delay == Delay::no_answer) return PartitionState::failing;
  if (delay == Delay::paused) return PartitionState::paused;
  if (stall && (stall->kind != Kind::waiting || stall->time >= context_.thresholds().too_long(lag.partition)))
    return PartitionState::blocked;
  // Would a record that has reached the broker be known of, or still be within its budget? With hooks alone, the only
  // sign is that records go on coming.
  const Duration patience = std::clamp(10 * account_.usual_gap, kBetweenFetches, kLongestRetry);
  const bool is_current =
      (fetches_.is_awaited(now_) && fetches_.answered_at) || is_vouched_for() ||
      (fetches_.ends.latest() && fetches_.ends.seen_at() >= now_ - std::max(budget_, kBetweenFetches)) ||
      (!fetches_.request && account_.last_taken >= now_ - std::max(budget_, patience));
  if (is_current) return lag.records == 0 || is_vouched_for() ? PartitionState::caught_up : PartitionState::flowing;
  const bool moves = custody_.oldest || (records_wait() && custody_.progressed_at >= now_ - kLongestRetry);
  return moves && custody_.is_handler_seen ? PartitionState::flowing : PartitionState::unseen;
}

Origin origin_of(const Record& record, Instant now, const Context& context) {
  if (!record.timestamp) return {};
  const Instant stamped = context.settings.instant_of(*record.timestamp);
  const auto& delivery = record.delivery;
  if (delivery && delivery->offered_after > stamped + kEventTimeAge) return {delivery->offered_by, true};
  if (now - stamped > kEventTimeAge && context.topics.carries_event_time(record.partition.topic, now - 10 * kMemory))
    return {std::nullopt, true};
  // It may have been stamped before this host's clock was stepped.
  return stamped < context.settings.clock_stepped_at ? Origin{} : Origin{stamped};
}

}  // namespace whylag::analysis
