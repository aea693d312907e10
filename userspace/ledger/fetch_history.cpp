#include "ledger/fetch_history.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kFewestRewinds = 3;
constexpr Duration kAnswerGrace = 200ms;
constexpr Duration kBetweenFetches = 2s;
// A throttled client gets a burst of quick answers before it is throttled again.
constexpr Duration kQuotaMemory = 3s;

}  // namespace

void FetchHistory::add(Instant time, KafkaFact& fact) {
  if (const auto* fetching = std::get_if<Fetching>(&fact.what)) {
    on_fetching(time, *fetching);
  } else if (auto* fetched = std::get_if<Fetched>(&fact.what)) {
    on_fetched(time, *fetched);
  } else if (const auto* answer = std::get_if<FetchAnswered>(&fact.what); answer != nullptr) {
    answered_at_ = time;
    if (answer->throttle > 0s) throttled_until_ = time + answer->throttle;
  } else if (std::holds_alternative<Joining>(fact.what)) {
    // A client goes back to its commits after a rebalance.
    for (auto& [key, partition] : partitions_) partition.fetched_to = 0;
  }
}

void FetchHistory::on_fetching(Instant time, const Fetching& fetching) {
  if (fetching.may_hide_transaction) may_hide_transaction_until_ = time + fetching.max_wait + kBetweenFetches;
  for (const auto& [key, offset] : fetching.offsets) {
    if (partitions_.size() >= PartitionLogs::kMostPartitions && !partitions_.contains(key)) continue;
    Partition& partition = partitions_[key];
    partition.asked = time;
    partition.max_wait = fetching.max_wait;
    partition.waits_for_bytes = fetching.min_bytes > 1;
    if (offset >= std::exchange(partition.fetched_to, 0)) {
      partition.fetched_to = offset;
      continue;
    }
    Rewinds& rewinds = partition.rewinds;
    if (rewinds.count == 0 || rewinds.offset != offset) rewinds = {offset, 0, {time, time}};
    ++rewinds.count;
    rewinds.time.end = time;
  }
}

void FetchHistory::on_fetched(Instant time, Fetched& fetched) {
  if (partitions_.size() >= PartitionLogs::kMostPartitions && !partitions_.contains(fetched.partition)) return;
  // A fetch session names a partition in its requests only when the offset changes.
  Partition& partition = partitions_[fetched.partition];
  for (FetchedBatch& batch : fetched.batches) {
    if (partition.asked != Instant{}) batch.delay = explain(partition, batch, time);
    partition.fetched_to = batch.last_offset + 1;
  }
  const bool was_held_back =
      partition.end && partition.end->offset == fetched.end && partition.high_watermark > fetched.end;
  if (!was_held_back) partition.held_back_since = time;
  if (fetched.high_watermark) partition.high_watermark = fetched.high_watermark;
  partition.end = {fetched.end, time};
  const Instant due = partition.asked + partition.max_wait;
  partition.end_true_at = fetched.batches.empty() && time >= due ? due : partition.asked;
  partition.was_answered_late = time > due + kAnswerGrace;
}

// The oldest record's wait is cut where the wire allows. The largest part names it, if that is half or more.
Delay FetchHistory::explain(const Partition& partition, const FetchedBatch& batch, Instant arrived) const {
  if (batch.records.empty() || !batch.records.front().timestamp || !batch.records.back().timestamp)
    return Delay::unknown;
  const Instant begin = std::min(settings_.instant_of(*batch.records.front().timestamp), arrived);
  std::array<Duration, kNames<Delay>.size()> parts{};
  Instant now = begin;
  const auto spend = [&](Instant until, Delay delay) {
    until = std::clamp(until, now, arrived);
    parts.at(static_cast<std::size_t>(delay)) += until - std::exchange(now, until);
  };

  // A batch leaves its producer only once its last record has been made.
  spend(settings_.instant_of(*batch.records.back().timestamp), Delay::producer);
  const bool was_there = partition.end && partition.end->offset > batch.first_offset;
  if (partition.end && !was_there) {
    spend(partition.end_true_at,
          partition.high_watermark > batch.first_offset ? Delay::open_transaction : Delay::producer);
  }
  if (throttled_until_ > std::max(now, arrived - kQuotaMemory)) spend(arrived, Delay::quota);
  // In a backlog, the last round of fetching stands for all those that the batch has waited through.
  const Instant answered = partition.end ? partition.end->time : partition.asked;
  const Duration held = arrived - partition.asked;
  if (was_there) spend(arrived, partition.asked - answered > held ? Delay::fetch_backoff : Delay::broker);
  spend(answered, partition.was_answered_late ? Delay::broker : Delay::unknown);
  spend(partition.asked, Delay::fetch_backoff);
  if (partition.waits_for_bytes) spend(partition.asked + partition.max_wait, Delay::fetch_min_bytes);
  if (held > partition.max_wait + kAnswerGrace) spend(arrived, Delay::broker);

  const auto* const largest = std::ranges::max_element(parts);
  return 2 * *largest >= arrived - begin ? static_cast<Delay>(largest - parts.begin()) : Delay::unknown;
}

void FetchHistory::complete(ConsumerReport& report, const PartitionLogs& logs, Instant now) const {
  Evidence& evidence = report.evidence;
  std::size_t stated = 0;
  for (const auto& [key, partition] : partitions_) {
    const auto lag = std::ranges::find(report.partitions, logs.named(key), &PartitionLag::partition);
    if (lag == report.partitions.end()) continue;
    stated += partition.high_watermark ? 1 : 0;

    // If the handler has not got that far, the transaction is not yet what holds it up.
    if (partition.end && partition.high_watermark > partition.end->offset && lag->records.value_or(0) == 0) {
      const Duration time = answered_at_ - partition.held_back_since;
      if (!evidence.open_transaction || time > evidence.open_transaction->time) {
        evidence.open_transaction = {
            {lag->partition, partition.end->offset}, time, *partition.high_watermark - partition.end->offset};
      }
    }

    const Rewinds& rewinds = partition.rewinds;
    const Duration span = rewinds.time.end - rewinds.time.begin;
    if (rewinds.count < kFewestRewinds || now - rewinds.time.end > 3 * span / rewinds.count + kAnswerGrace) continue;
    const Duration time = std::max(now - rewinds.time.begin, evidence.stall ? evidence.stall->time : 0s);
    evidence.stall = {time, PartitionOffset{lag->partition, rewinds.offset}, report.handler_time, rewinds.count};
    lag->position = rewinds.offset;
    if (lag->end) lag->records = *lag->end - rewinds.offset;
    lag->age = std::max(lag->age.value_or(0s), time);
  }
  evidence.may_hide_transaction =
      now < may_hide_transaction_until_ && (stated == 0 || stated < report.partitions.size());
}

}  // namespace whylag::ledger
