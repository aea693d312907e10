#include "analysis/partitions/assessment.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

using Kind = Stall::Kind;

class Assessor {
 public:
  Assessor(const TopicPartition& key, const Account& account, const Custody& custody, const Accounts& accounts,
           const Context& context, Instant now)
      : account_(account),
        fetches_(account.fetches),
        custody_(custody),
        accounts_(accounts),
        context_(context),
        now_(now) {
    lag_.partition = key;
    lag_.committed = account.committed;
  }

  Assessment assess() {
    find_position();
    measure_lag();
    const std::optional<Stall> stall = find_stall();
    lag_.state = state_given(stall);
    // That nothing waited when it was last seen says nothing of now.
    if (lag_.records == 0 && lag_.state != PartitionState::caught_up) {
      lag_.records.reset();
      lag_.age = lag_.most_age = std::nullopt;
    }
    return {lag_, stall};
  }

 private:
  [[nodiscard]] Stall stall_since(Instant since, Kind kind) const {
    return {.kind = kind,
            .time = now_ - std::min(since, now_),
            .partition = lag_.partition,
            .offset = lag_.position,
            .do_records_wait = records_wait(),
            .broker = fetches_.broker};
  }
  // When the client last showed any interest in the partition.
  [[nodiscard]] Instant last_fetched() const {
    const Instant asked =
        fetches_.request ? fetches_.request->time : account_.last_taken.value_or(account_.known_since);
    return std::max({asked, custody_.settled_at, fetches_.answered_at.value_or(asked),
                     std::min(accounts_.overview().throttled_until, now_)});
  }
  // No answer has named it, and one would have if it had records: a fetch session names only what changes, and a broker
  // holds a fetch only while it has nothing.
  [[nodiscard]] bool is_vouched_for() const {
    if (fetches_.answered_at || account_.owner == Account::Owner::nobody || records_wait()) return false;
    if (const auto& request = fetches_.request)
      return fetches_.is_awaited(now_) && !request->waits_for_bytes &&
             accounts_.follows_unseen_fetch(request->time, request->max_wait);
    return accounts_.overview().session_vouches_until > now_ - context_.thresholds().budget_of(lag_.partition.topic);
  }
  // A commit alone may trail by a transaction's marker, or because the application commits a record's own offset.
  [[nodiscard]] bool records_wait() const {
    return custody_.oldest_unfinished || lag_.records > (account_.finished_to || fetches_.fetched_to ? 0 : 1);
  }

  void find_position();
  void measure_lag();
  [[nodiscard]] std::optional<Stall> find_stall() const;
  [[nodiscard]] std::optional<Stall> find_fetch_stall() const;
  [[nodiscard]] std::optional<Instant> waiting_since() const;
  [[nodiscard]] bool is_current() const;
  [[nodiscard]] PartitionState state_given(const std::optional<Stall>& stall) const;

  const Account& account_;
  const Fetches& fetches_;
  const Custody& custody_;
  const Accounts& accounts_;
  const Context& context_;
  Instant now_;
  PartitionLag lag_;
};

void Assessor::find_position() {
  // Records that were fetched before whylag came may be in the client until the handler passes them, or runs dry.
  const bool is_past_unseen = fetches_.first_offset && (account_.finished_to >= fetches_.first_offset ||
                                                        custody_.caught_up_at >= fetches_.first_seen);
  const auto in_flight = accounts_.in_flight().oldest(lag_.partition);
  std::optional<Offset>& position = lag_.position;
  if (is_past_unseen) {
    position = in_flight ? in_flight->offset : std::max(fetches_.fetched_to, account_.finished_to);
  } else {
    position = account_.finished_to ? account_.finished_to : account_.committed;
    if (!position && account_.owner == Account::Owner::nobody) position = account_.log_start;
  }
  if (const auto& oldest = custody_.oldest_unfinished; oldest && (position || custody_.is_in_hand))
    position = custody_.is_in_hand ? oldest->offset : std::min(*position, oldest->offset);
  if (custody_.may_hold_unseen) position = account_.committed;
  if (custody_.lowest_in_hand)
    position = std::min(position.value_or(*custody_.lowest_in_hand), *custody_.lowest_in_hand);
  if (account_.rewinds.go_on(now_) && !accounts_.is_refetching(now_)) position = account_.rewinds.offset;
}

void Assessor::measure_lag() {
  const EndOffsets& ends = fetches_.ends;
  const auto& oldest = custody_.oldest_unfinished;
  const auto position = lag_.position;
  lag_.unseen_for = now_ - std::max(fetches_.answered_at.value_or(account_.known_since),
                                    account_.last_taken.value_or(Instant::min()));
  // An end that the handler has passed is too old to say anything.
  if (ends.latest() >= std::max(position.value_or(0), oldest ? oldest->offset + 1 : 0)) {
    lag_.end = ends.latest();
    lag_.end_age = now_ - *ends.seen_at();
    lag_.produced_per_second = ends.offsets_per_second();
    if (position) lag_.records = *lag_.end - *position;
  }
  const auto created = oldest ? origin_of(*oldest, now_, context_).time : std::nullopt;
  if (created) lag_.least_age = std::max(now_ - *created, Duration::zero());
  if (created && (oldest->offset == position || custody_.lowest_in_hand)) lag_.age = lag_.most_age = lag_.least_age;
  if (lag_.records == 0) lag_.age = lag_.most_age = Duration::zero();
  // With hooks alone, the records that have been finished speak for those that follow.
  if (!fetches_.request && !lag_.end && !oldest && account_.last_taken) lag_.most_age = Duration::zero();
  if (!position || lag_.age) return;

  // The record at the position has not been seen, but the ends say when the broker had it.
  const auto unfinished = oldest ? oldest->offset : std::max({position, fetches_.fetched_to, account_.finished_to});
  const bool is_position_sure = account_.finished_to || fetches_.fetched_to || position == account_.log_start;
  if (const auto present = ends.present_at(*unfinished); present && is_position_sure)
    lag_.least_age = std::max(lag_.least_age, now_ - *present);
  if (const auto absent = ends.absent_at(*position); absent > Instant::min()) lag_.most_age = now_ - *absent;
}

std::optional<Instant> Assessor::waiting_since() const {
  if (!records_wait()) return std::nullopt;
  const auto& oldest = custody_.oldest_unfinished;
  const Offset offset = oldest ? oldest->offset : std::max(lag_.position, fetches_.fetched_to).value_or(0);
  const auto since = oldest && oldest->delivery ? oldest->delivery->arrived : fetches_.ends.present_at(offset);
  return since ? std::optional{std::max({*since, account_.progressed_at, account_.known_since})} : std::nullopt;
}

// The client's failures to fetch count only while the handler is there to take what would come.
std::optional<Stall> Assessor::find_fetch_stall() const {
  if (!fetches_.error.empty() && now_ - fetches_.failing.end <= kLongestRetry) {
    Stall stall = stall_since(fetches_.failing.begin, Kind::fetch_error);
    stall.error = fetches_.error;
    return stall;
  }
  const Instant due =
      fetches_.unanswered_since ? *fetches_.unanswered_since + fetches_.request->max_wait : last_fetched();
  if (custody_.is_rebalancing || now_ - due <= kBetweenFetches) return std::nullopt;
  if (context_.brokers.refusing(now_).contains(fetches_.broker)) return stall_since(due, Kind::refused);
  if (custody_.caught_up_at <= due + kAnswerGrace) return std::nullopt;
  if (fetches_.unanswered_since) {
    Stall stall = stall_since(due, fetches_.abandoned_bytes ? Kind::oversized_answer : Kind::no_answer);
    stall.count = fetches_.abandoned_bytes.value_or(0);
    return stall;
  }
  if (context_.is_wire_hidden ? !records_wait() || custody_.oldest_unfinished : is_vouched_for()) return std::nullopt;
  // Until some fetch is seen, the one that was in flight when whylag came may still be out.
  if (!accounts_.overview().first_fetch && !records_wait() && now_ - context_.first_seen < kLongestRetry)
    return std::nullopt;
  return stall_since(std::max(due, waiting_since().value_or(due)), Kind::paused);
}

std::optional<Stall> Assessor::find_stall() const {
  const auto waiting = waiting_since();
  if (account_.owner == Account::Owner::nobody)
    return waiting ? std::optional{stall_since(*waiting, Kind::unowned)} : std::nullopt;
  if (const Rewinds& rewinds = account_.rewinds; rewinds.go_on(now_) && !accounts_.is_refetching(now_)) {
    Stall stall = stall_since(rewinds.time.begin, rewinds.are_by_rebalance ? Kind::repeating : Kind::retrying);
    stall.count = rewinds.count + 1;
    return stall;
  }
  if (auto stall = find_fetch_stall()) return stall;
  if (!waiting || custody_.is_rebalancing) return std::nullopt;
  // A record that waits its turn behind other partitions is not stuck, nor one that an idle handler's client holds.
  const Instant moved = custody_.is_handler_seen ? std::max(custody_.progressed_at, custody_.caught_up_at) : *waiting;
  return stall_since(std::max(*waiting, moved), Kind::waiting);
}

// Whether a record that has reached the broker would be known of, or would still be within its budget.
bool Assessor::is_current() const {
  const Duration budget = context_.thresholds().budget_of(lag_.partition.topic);
  if (fetches_.is_awaited(now_) && fetches_.answered_at) return true;
  if (is_vouched_for() || fetches_.ends.seen_at() >= now_ - std::max(budget, kBetweenFetches)) return true;
  // With hooks alone, the only sign is that records go on coming.
  const Duration patience = std::clamp(10 * account_.usual_gap, kBetweenFetches, kLongestRetry);
  return !fetches_.request && account_.last_taken >= now_ - std::max(budget, patience);
}

PartitionState Assessor::state_given(const std::optional<Stall>& stall) const {
  const Thresholds& thresholds = context_.thresholds();
  switch (stall ? stall->kind : Kind::waiting) {
    case Kind::fetch_error:
    case Kind::no_answer:
    case Kind::oversized_answer:
    case Kind::refused: return PartitionState::failing;
    case Kind::paused: return PartitionState::paused;
    case Kind::retrying:
    case Kind::repeating:
    case Kind::unowned: return PartitionState::blocked;
    case Kind::waiting: break;
  }
  if (stall && stall->time >= thresholds.too_long(lag_.partition)) return PartitionState::blocked;
  const bool moves = custody_.oldest_unfinished || (records_wait() && custody_.progressed_at >= now_ - kLongestRetry);
  if (!is_current()) return moves && custody_.is_handler_seen ? PartitionState::flowing : PartitionState::unseen;
  return lag_.records == 0 || is_vouched_for() ? PartitionState::caught_up : PartitionState::flowing;
}

}  // namespace

Assessment assess(const TopicPartition& key, const Account& account, const Custody& custody, const Accounts& accounts,
                  const Context& context, Instant now) {
  return Assessor{key, account, custody, accounts, context, now}.assess();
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
