#include "analysis/partition_reports.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

using Kind = Stall::Kind;

constexpr std::size_t kMostStalls = 64;

Delay delay_of(Kind kind) {
  switch (kind) {
    case Kind::fetch_error: return Delay::fetch_error;
    case Kind::no_answer:
    case Kind::oversized_answer:
    case Kind::refused: return Delay::no_answer;
    case Kind::paused: return Delay::paused;
    case Kind::unowned: return Delay::unowned;
    case Kind::waiting:
    case Kind::retrying:
    case Kind::repeating: break;
  }
  return Delay::unknown;
}

class PartitionReporter {
 public:
  PartitionReporter(Accountant& books, const Holding& holding, Instant now, ConsumerReport& report)
      : books_(books),
        accounts_(books.accounts()),
        context_(books.context()),
        holding_(holding),
        now_(now),
        report_(report) {}

  void add(const TopicPartition& key, const Account& account, bool are_handlers_seen) {
    const Holding::InHand* in_hand = find_in(holding_.in_hand, key);
    const auto handler = in_hand != nullptr ? in_hand->handler : account.handler;
    Custody custody{accounts_.in_flight().oldest(key, holding_.unfinished_from)};
    if (in_hand != nullptr &&
        (!custody.oldest_unfinished || in_hand->record.offset <= custody.oldest_unfinished->offset)) {
      custody.oldest_unfinished = in_hand->record;
      accounts_.in_flight().complete(*custody.oldest_unfinished, false);
      custody.is_in_hand = true;
    }
    if (const Offset* lowest = find_in(holding_.lowest_possible, key)) custody.lowest_in_hand = *lowest;
    custody.may_hold_unseen = holding_.may_hold_unseen && !custody.lowest_in_hand;
    const auto [caught_up_at, progressed_at] = books_.progress(handler);
    custody.caught_up_at = are_handlers_seen || handler ? caught_up_at : Instant::min();
    custody.progressed_at = progressed_at;
    custody.is_handler_seen =
        are_handlers_seen || handler || books_.progress(kPool).progressed_at > now_ - kShortestLongPoll * 2;
    custody.is_rebalancing = books_.rebalances().is_in_progress();
    custody.settled_at = books_.rebalances().last_finished_before(now_).value_or(Instant::min());

    auto [lag, stall] = assess(key, account, custody, accounts_, context_, now_);
    if (stall) add_stall(*stall, handler, custody.is_handler_seen);
    if (lag.least_age > context_.thresholds().budget_of(key.topic)) add_waiting(lag, stall, custody, handler, in_hand);
    lag.error = stall ? stall->error : "";
    note_transaction(lag, account);
    report_.partitions.push_back(std::move(lag));
  }

  // A client connects only to the brokers that it needs, so a partition there that it has never fetched is its own.
  void add_unreachable() {
    std::set<std::string> topics;
    for (const PartitionLag& lag : report_.partitions) topics.insert(lag.partition.topic);
    for (const std::string& topic : topics) {
      for (const auto& [key, broker, since] : context_.brokers.unreachable(topic, now_)) {
        auto lag = std::ranges::find(report_.partitions, key, &PartitionLag::partition);
        if (lag == report_.partitions.end() && accounts_.overview().is_assignment_known) continue;
        if (lag == report_.partitions.end())
          lag = report_.partitions.insert(lag, {.partition = key, .unseen_for = now_ - since});
        const Account* account = find_in(accounts_.all(), key);
        if (lag->state == PartitionState::failing ||
            (account != nullptr && account->fetches.answered_at > since + kBetweenFetches))
          continue;
        lag->state = PartitionState::failing;
        lag->error = broker.empty() ? "LEADER_NOT_AVAILABLE" : "";
        std::erase_if(report_.evidence.stalls,
                      [&](const Stall& each) { return each.partition == lag->partition && each.kind == Kind::paused; });
        const std::string last_leader = account != nullptr ? account->fetches.broker : "";
        add_stall({.kind = Kind::refused,
                   .time = now_ - since,
                   .partition = key,
                   .offset = lag->position,
                   .broker = broker.empty() ? last_leader : broker,
                   .error = lag->error},
                  std::nullopt, true);
      }
    }
    if (const auto refusing = context_.brokers.refusing(now_); !refusing.empty())
      report_.evidence.doubts[Doubt::broker_refuses] = refusing.begin()->first;
  }

 private:
  void add_stall(Stall stall, std::optional<Tid> handler, bool is_handler_seen) {
    if (!books_.is_slow({now_ - stall.time, now_})) return;
    if (const Delay delay = delay_of(stall.kind); delay != Delay::unknown) {
      stall.causes = {{Cause::delivery, std::string{name_of(delay)}, {}, stall.time}};
    } else if (is_handler_seen || books_.period().booked_until(kPool) >= now_ - kAnswerGrace) {
      Tally causes = books_.period().time_of(handler, {now_ - stall.time, now_});
      causes.remove(Reason::idle);
      stall.causes = context_.reasons.list(causes);
    }
    report_.evidence.stalls.push_back(std::move(stall));
  }

  void add_waiting(const PartitionLag& lag, const std::optional<Stall>& stall, const Custody& custody,
                   std::optional<Tid> handler, const Holding::InHand* in_hand) {
    const Instant created = now_ - lag.least_age;
    const Record record = custody.oldest_unfinished.value_or(Record{lag.partition});
    const Instant taken = custody.is_in_hand ? std::clamp(in_hand->since, created, now_) : now_;
    RecordWaits waits = books_.waits_of(record, handler.value_or(kPool), created, {taken, now_}, false);
    if (!custody.oldest_unfinished && accounts_.is_refetching(now_)) waits.delay = Delay::refetch;
    // What holds up its fetches holds it up whatever the handler does meanwhile.
    if (const Delay delay = stall ? delay_of(stall->kind) : Delay::unknown; delay != Delay::unknown)
      waits = {{{{created, now_}, {}, context_.reasons.find(Cause::delivery, std::string{name_of(delay)})}}};
    // A client that keeps records from an idle handler is filling a batch.
    for (RecordWaits::Part& part : waits.parts) {
      const bool is_in_client = part.idling == RecordWaits::Idling::held_by_client ||
                                (!handler && part.idling == RecordWaits::Idling::unseen);
      if (is_in_client && custody.is_handler_seen && custody.caught_up_at > now_ - kAnswerGrace &&
          books_.period().booked_until(kPool) < now_ - kAnswerGrace)
        part.idling = RecordWaits::Idling::batching;
    }
    books_.period().add_waiting(handler, waits);
  }

  // If the handler has not got that far, the transaction is not yet what holds it up.
  void note_transaction(PartitionLag& lag, const Account& account) {
    const Fetches& fetches = account.fetches;
    if (!fetches.is_held_back_by_transaction() || lag.records.value_or(0) > 0) return;
    const Duration time = accounts_.overview().answered_at.value_or(fetches.held_back_since) - fetches.held_back_since;
    if (time > context_.thresholds().budget_of(lag.partition.topic)) lag.state = PartitionState::blocked;
    auto& longest = report_.evidence.open_transaction;
    if (!longest || time > longest->time)
      longest = {{lag.partition, *fetches.ends.latest()}, time, *fetches.high_watermark - *fetches.ends.latest()};
  }

  Accountant& books_;
  const Accounts& accounts_;
  Context& context_;
  const Holding& holding_;
  Instant now_;
  ConsumerReport& report_;
};

// Only if every partition's end was seen over most of the time. What comes out is what was finished: a position moves
// with seeks and resets too.
std::optional<Rates> rates_of(const Accountant& books, const std::vector<PartitionLag>& lags, Instant now) {
  const auto out = books.finished_per_second(now);
  if (!out || lags.empty()) return std::nullopt;
  Rates rates{0, *out, now - books.rates_start()};
  for (const PartitionLag& lag : lags) {
    const Account* account = find_in(books.accounts().all(), lag.partition);
    if (account != nullptr && !account->fetches.ends.latest() && lag.state == PartitionState::caught_up) continue;
    if (account == nullptr || !account->fetches.ends.is_rate_current(now)) return std::nullopt;
    rates.in += *account->fetches.ends.offsets_per_second();
  }
  return rates;
}

// An account that only commits have opened may be the same as one that is still kept by its topic's ID.
bool may_be_listed_by_id(const TopicPartition& key, const Account& account, const Accounts::Map& all) {
  if (is_topic_id(key.topic) || account.fetches.request || account.last_taken) return false;
  for (auto other = all.lower_bound({std::string{kTopicIdPrefix}, 0});
       other != all.end() && is_topic_id(other->first.topic); ++other) {
    if (other->first.partition == key.partition && other->second.fetches.request && !other->second.committed)
      return true;
  }
  return false;
}

}  // namespace

void report_partitions(Accountant& books, const Holding& holding, bool are_handlers_seen, Instant now,
                       ConsumerReport& report) {
  const Accounts& accounts = books.accounts();
  Evidence& evidence = report.evidence;
  evidence.stalls = holding.stalls;
  PartitionReporter reporter{books, holding, now, report};
  bool is_any_unstated = accounts.all().empty();
  for (const auto& [key, account] : accounts.all()) {
    if (account.owner == Account::Owner::in_doubt || may_be_listed_by_id(key, account, accounts.all())) continue;
    reporter.add(key, account, are_handlers_seen);
    is_any_unstated |= !account.fetches.high_watermark;
  }
  reporter.add_unreachable();
  std::ranges::stable_sort(evidence.stalls, std::greater{}, &Stall::time);
  evidence.stalls.resize(std::min(evidence.stalls.size(), kMostStalls));
  for (Stall& stall : evidence.stalls) {
    if (stall.partition) stall.partition = books.context().topics.named(*stall.partition);
    const auto lag = stall.partition ? std::ranges::find(report.partitions, *stall.partition, &PartitionLag::partition)
                                     : report.partitions.end();
    if (lag != report.partitions.end() && stall.kind == Kind::waiting &&
        stall.time >= books.context().thresholds().too_long(stall.partition))
      lag->state = PartitionState::blocked;
  }

  const auto& overview = accounts.overview();
  evidence.rates = rates_of(books, report.partitions, now);
  evidence.is_assignment_known = overview.is_assignment_known;
  evidence.has_empty_assignment =
      overview.is_assignment_known && report.partitions.empty() && !books.rebalances().is_in_progress();
  evidence.is_fetching = overview.session_vouches_until > now;
  evidence.topic_errors = books.context().brokers.topic_errors(now);
  if (overview.session_reads_committed && evidence.is_fetching && is_any_unstated)
    evidence.doubts[Doubt::hidden_transaction];
}

}  // namespace whylag::analysis
