#include "analysis/partitions/delays.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

// The wait from `begin` is cut where the wire allows. The largest part names it, if that is half or more.
Delay delay_from(Instant begin, Instant arrived, bool was_there, const Fetches& before,
                 const FetchConditions& conditions) {
  if (!before.request) return Delay::unknown;
  if (conditions.is_refetching) return Delay::refetch;
  if (!before.error.empty()) return Delay::fetch_error;
  std::array<Duration, kNames<Delay>.size()> parts{};
  Instant now = begin;
  const auto spend = [&](Instant until, Delay delay) {
    until = std::clamp(until, now, arrived);
    parts.at(static_cast<std::size_t>(delay)) += until - std::exchange(now, until);
  };
  const Fetches::Request& request = *before.request;
  const Instant asked = before.unanswered_since.value_or(request.time);
  const Instant answered = before.answered_at.value_or(asked);
  // No client backs off for so long by itself.
  const Delay gap = asked - answered > kBetweenFetches + request.max_wait ? Delay::paused : Delay::fetch_backoff;
  if (conditions.throttled_until > std::max(now, arrived - kQuotaMemory)) spend(arrived, Delay::quota);
  // In a backlog, the last round of fetching stands for all those that the batch has waited through.
  if (was_there) spend(arrived, asked - answered > arrived - asked ? Delay::fetch_backoff : Delay::broker);
  spend(answered, before.was_answered_late ? Delay::broker : Delay::unknown);
  spend(asked, gap);
  spend(request.time, Delay::no_answer);
  if (request.waits_for_bytes) spend(request.time + request.max_wait, Delay::fetch_min_bytes);
  if (arrived - request.time > request.max_wait + kAnswerGrace) spend(arrived, Delay::broker);
  const auto* const largest = std::ranges::max_element(parts);
  return 2 * *largest >= arrived - begin && begin < arrived ? static_cast<Delay>(largest - parts.begin())
                                                            : Delay::unknown;
}

}  // namespace

Delivery explain_delivery(const FetchedBatch& batch, Instant arrived, const Fetches& before,
                          const FetchConditions& conditions, const Settings& settings) {
  const Offset first = batch.records.empty() ? batch.first_offset : batch.records.front().offset;
  const auto present_at = before.ends.present_at(first);
  Delivery delivery{arrived, before.ends.absent_at(first).value_or(Instant::min()), present_at.value_or(arrived)};
  if (!present_at && before.high_watermark > first) delivery.withheld_by = Delay::open_transaction;
  // A batch leaves its producer only once its last record has been made. An estimate may span many batches.
  if (const auto made =
          batch.records.empty() ? std::nullopt : batch.records[batch.opened ? batch.records.size() - 1 : 0].timestamp)
    delivery.offered_after = std::max(delivery.offered_after, settings.instant_of(*made));
  delivery.offered_after = std::min(delivery.offered_after, delivery.offered_by);
  const Instant begin = std::max(delivery.offered_after, std::min(settings.start.monotonic, arrived));
  delivery.delay = delay_from(begin, arrived, present_at.has_value(), before, conditions);
  return delivery;
}

}  // namespace whylag::analysis
