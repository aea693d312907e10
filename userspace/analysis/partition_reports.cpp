#include "analysis/partition_reports.h"

namespace whylag::analysis {
namespace {

using Kind = Stall::Kind;

Custody custody_of(const TopicPartition& key, const Account& account, const Holding& holding, const Accountant& books,
                   bool are_handlers_seen, Instant now) {
  Custody custody = holding.partitions.contains(key) ? holding.partitions.at(key) : Custody{};
  if (custody.oldest) books.in_flight.complete(*custody.oldest, false);
  if (auto oldest = books.in_flight.oldest(key, holding.unfinished_from);
      oldest && (!custody.oldest || oldest->offset < custody.oldest->offset))
    std::tie(custody.oldest, custody.taken_at) = std::tie(oldest, std::nullopt);
  custody.first_in_flight = books.in_flight.oldest(key);
  custody.may_hold_unseen = holding.may_hold_unseen && !custody.lowest_in_hand;
  if (!custody.handler) custody.handler = account.handler;
  static_cast<Progress&>(custody) = books.progress(custody.handler);
  if (are_handlers_seen || custody.handler) return custody;
  custody.caught_up_at = Instant::min();
  custody.is_handler_seen = books.progress(kPool).progressed_at > now - kShortestLongPoll * 2;
  return custody;
}

// To a stall that is worth telling of, adds its causes.
void add_stall(Stall stall, const Custody& custody, const Accountant& books, Instant now, Evidence& evidence) {
  if (!books.is_slow({now - stall.time, now})) return;
  Tally causes;
  if (stall.delay() != Delay::unknown) {
    causes.add(reason::of(stall.delay()), stall.time);
  } else if (custody.is_handler_seen || books.period.booked_until(kPool) >= now - kAnswerGrace) {
    causes = books.period.time_of(custody.handler, {now - stall.time, now});
    const Span idle = causes.total(Cause::idle);
    causes.remove(reason::idle);
    if (causes.total() < idle) causes = {};
  }
  stall.causes = books.context.reasons.list(causes);
  stall.task = task_of(custody.handler.value_or(kPool));
  evidence.stalls.push_back(std::move(stall));
}

// Work on the CPU may be for several partitions by turns, and nothing would show it.
void add_stalls_of_round(const Accountant& books, Instant now, Evidence& evidence) {
  for (const auto& [at, since] : books.accounts.rounds().waiting()) {
    Stall stall{Kind::waiting, now - std::min(since, now)};
    if (at) std::tie(stall.partition, stall.offset) = std::tie(at->partition, at->offset);
    if (stall.time < books.context.thresholds().too_long(stall.partition) || books.overlapped_at > since) continue;
    const Tally time = books.period.time_of(kPool, {since, now});
    if (time.total(Cause::call) + time.total(Cause::sleep) > stall.time / 2)
      add_stall(std::move(stall), {}, books, now, evidence);
  }
}

Waits waits_of(const Assessment& found, const Custody& custody, const Accountant& books, Instant now) {
  const Instant created = now - found.lag.least_age;
  // What holds up its fetches holds it up whatever the handler does meanwhile.
  if (found.stall && found.stall->delay() != Delay::unknown)
    return {{{created, now}, reason::of(found.stall->delay()), true}};
  // A client that keeps records from an idle handler is filling a batch.
  const bool is_batching = custody.handler != kPool && custody.is_handler_seen &&
                           custody.caught_up_at > now - kAnswerGrace &&
                           books.period.booked_until(kPool) < now - kAnswerGrace;
  const Tid handler = custody.handler.value_or(kPool);
  const Reason in_client = handler == kPool ? reason::unknown : reason::of(Delay::unknown);
  const Interval taken{std::clamp(custody.taken_at.value_or(now), created, now), now};
  const Record record = custody.oldest.value_or(Record{found.lag.partition, found.lag.position.value_or(0)});
  Waits waits = books.waits_of(record, handler, created, taken,
                               is_batching || books.are_batches_marked ? reason::batching : in_client);
  for (Waiting& part : waits) {
    if (!custody.oldest && part.if_idle.cause == Cause::delivery && books.accounts.is_refetching(now))
      part.if_idle = reason::of(Delay::refetch);
  }
  return waits;
}

// If the handler has not got that far, the transaction is not yet what holds it up.
void note_transaction(PartitionLag& lag, const Account& account, const Accountant& books, Evidence& evidence) {
  const Fetches& fetches = account.fetches;
  if (!fetches.is_held_back_by_transaction() || lag.records.value_or(0) > 0) return;
  const Instant seen = books.accounts.overview().answered_at.value_or(account.in_client.read_at);
  const Duration time = std::max(seen - fetches.held_back_since, Duration::zero());
  if (time > books.context.thresholds().budget_of(lag.partition.topic)) lag.state = PartitionState::blocked;
  if (auto& longest = evidence.open_transaction; !longest || time > longest->time)
    longest = {{lag.partition, *fetches.ends.latest()}, time, *fetches.high_watermark - *fetches.ends.latest()};
}

// A client connects only to the brokers that it needs, so a partition there that it has never fetched is its own.
void add_unreachable(const std::string& topic, const Accountant& books, Instant now, ConsumerReport& report) {
  for (const auto& [key, broker, since] : books.context.brokers.unreachable(topic, now)) {
    auto lag = std::ranges::find(report.partitions, key, &PartitionLag::partition);
    if (lag == report.partitions.end() && books.accounts.overview().is_assignment_known) continue;
    if (lag == report.partitions.end())
      lag = report.partitions.insert(lag, {.partition = key, .unseen_for = now - since});
    const Fetches fetches = books.accounts.all().contains(key) ? books.accounts.all().at(key).fetches : Fetches{};
    if (lag->state == PartitionState::failing || fetches.answered_at > since + kBetweenFetches) continue;
    lag->state = PartitionState::failing;
    lag->error = broker.empty() ? "LEADER_NOT_AVAILABLE" : "";
    std::erase_if(report.evidence.stalls,
                  [&](const Stall& each) { return each.partition == lag->partition && each.kind == Kind::paused; });
    Stall stall{Kind::refused, now - since, key, lag->position};
    std::tie(stall.broker, stall.error) = std::tie(broker.empty() ? fetches.broker : broker, lag->error);
    add_stall(std::move(stall), {}, books, now, report.evidence);
  }
}

// Only if every partition's end was seen over most of the time: a full client stops fetching. What comes out is what
// was finished, since a position moves with seeks and resets too.
std::optional<Rates> rates_of(Accountant& books, const std::vector<PartitionLag>& lags, Instant now) {
  const Rate& out = books.rate_at(now);
  if (!out.per_second(kShortestRateSpan / 2) || lags.empty()) return std::nullopt;
  Rates rates{0, *out.per_second(kShortestRateSpan / 2), now - out.time().begin};
  for (const PartitionLag& lag : lags) {
    const Account* account = find_in(books.accounts.all(), lag.partition);
    if (account != nullptr && !account->fetches.ends.latest() && lag.state == PartitionState::caught_up) continue;
    const Rate in = account != nullptr ? account->fetches.ends.rate() : Rate{};
    const auto per_second = in.per_second(std::max(kShortestRateSpan, now - in.time().end));
    if (!per_second) return std::nullopt;
    rates.in += *per_second;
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
  const Accounts& accounts = books.accounts;
  const Thresholds& thresholds = books.context.thresholds();
  Evidence& evidence = report.evidence;
  evidence.stalls = holding.stalls;
  bool is_any_unstated = accounts.all().empty();
  std::set<std::string> topics;
  for (const auto& [key, account] : accounts.all()) {
    if (account.may_have_moved() || may_be_listed_by_id(key, account, accounts.all())) continue;
    const Custody custody = custody_of(key, account, holding, books, are_handlers_seen, now);
    Assessment found = assess(key, custody, accounts, books.rebalances, books.context, now);
    if (found.stall) add_stall(*found.stall, custody, books, now, evidence);
    if (found.lag.least_age > thresholds.budget_of(key.topic))
      books.period.add_waiting(custody.handler, waits_of(found, custody, books, now));
    note_transaction(found.lag, account, books, evidence);
    if (const auto size = std::max(books.context.brokers.partitions_of(key.topic), account.partitions_of_topic);
        size > 0)
      found.lag.partitions_of_topic = size;
    found.lag.is_unowned = account.owner == Account::Owner::nobody;
    report.partitions.push_back(std::move(found.lag));
    is_any_unstated |= !account.fetches.high_watermark;
    topics.insert(key.topic);
  }
  add_stalls_of_round(books, now, evidence);
  for (const std::string& topic : topics) add_unreachable(topic, books, now, report);
  if (const auto refusing = books.context.brokers.refusing(now); !refusing.empty())
    evidence.doubts[Doubt::broker_refuses] = refusing.begin()->first;
  std::ranges::stable_sort(evidence.stalls, std::greater{}, &Stall::time);
  evidence.stalls.resize(std::min(evidence.stalls.size(), kMostStalls));
  for (Stall& stall : evidence.stalls) {
    if (!stall.partition) continue;
    stall.partition = books.context.topics.named(*stall.partition);
    const auto lag = std::ranges::find(report.partitions, stall.partition, &PartitionLag::partition);
    if (lag != report.partitions.end() && stall.kind == Kind::waiting &&
        stall.time >= thresholds.too_long(stall.partition))
      lag->state = PartitionState::blocked;
  }

  const auto& overview = accounts.overview();
  if (evidence.saturated_for == Duration::zero()) evidence.rates = rates_of(books, report.partitions, now);
  const auto has_partition = [&](bool that_was_paused) {
    return std::ranges::any_of(accounts.all(), [&](const auto& entry) {
      const Account::InClient& own = entry.second.in_client;
      return own.client && (own.pause.end > std::max(now - kMemory, Instant{})) == that_was_paused;
    });
  };
  evidence.pauses_only_some = has_partition(true) && has_partition(false);
  evidence.is_assignment_known = overview.is_assignment_known;
  const auto is_in_doubt = [](const auto& entry) { return entry.second.owner == Account::Owner::in_doubt; };
  evidence.has_empty_assignment = overview.is_assignment_known && report.partitions.empty() &&
                                  !books.rebalances.is_in_progress() &&
                                  std::ranges::none_of(accounts.all(), is_in_doubt);
  if (overview.has_overflowed) evidence.doubts[Doubt::too_many_partitions];
  evidence.is_fetching = overview.session_vouches_until > now;
  evidence.topic_errors = books.context.brokers.topic_errors(now);
  if (overview.session_reads_committed && evidence.is_fetching && is_any_unstated)
    evidence.doubts[Doubt::hidden_transaction];
}

}  // namespace whylag::analysis
