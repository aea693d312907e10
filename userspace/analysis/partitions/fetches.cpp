#include "analysis/partitions/fetches.h"

namespace whylag::analysis {

void Fetches::ask(const Request& next, const std::string& from) {
  // No client sends a second fetch on a connection before the first is answered.
  if (!unanswered_since || (request->connection == next.connection && !abandoned_bytes) || next.offset > fetched_to)
    unanswered_since = next.time;
  if (!first_offset) first_seen = next.time;
  first_offset = std::min(first_offset.value_or(next.offset), next.offset);
  request = next;
  broker = from;
  fetched_to = next.offset;
  is_after_rebalance = false;
}

void Fetches::on_fetched(Instant time, const Fetched& fetched) {
  if (!is_held_back_by_transaction() || ends.latest() != fetched.end) held_back_since = time;
  if (fetched.high_watermark) {
    high_watermark = fetched.high_watermark;
    error.clear();
  }
  // An answer may have been long on its way, or unread. An empty one was not sent before it was due.
  const Instant asked = unanswered_since ? request->time : answered_at.value_or(Instant::min());
  const bool has_run_out = unanswered_since && fetched.batches.empty() && time >= asked + request->max_wait;
  ends.add(fetched.end, {has_run_out ? asked + request->max_wait : asked, time});
  on_records(time, fetched);
}

void Fetches::on_records(Instant time, const Fetched& fetched) {
  if (fetched.batches.empty()) return;
  if (!first_offset) std::tie(first_offset, first_seen) = std::tie(fetched.batches.front().first_offset, time);
  fetched_to = std::max(fetched_to.value_or(0), fetched.batches.back().last_offset + 1);
}

// A record that is too large is left out of the answers in which another partition comes first.
void Fetches::on_answered(Instant time) {
  if (abandoned_bytes && is_unserved()) return;
  was_answered_late = time > request->time + request->max_wait + kAnswerGrace;
  unanswered_since.reset();
  abandoned_bytes.reset();
  answered_at = time;
}

Delivery Fetches::explain(const FetchedBatch& batch, Instant arrived, Instant throttled_until,
                          const Settings& settings) const {
  const Offset first = batch.records.empty() ? batch.first_offset : batch.records.front().offset;
  const auto present_at = ends.present_at(first);
  Delivery delivery{arrived, ends.absent_at(first), present_at.value_or(arrived)};
  if (!present_at && high_watermark > first) delivery.withheld_by = Delay::open_transaction;
  // A batch leaves its producer only once its last record has been made. An estimate may span many batches.
  if (const auto made =
          batch.records.empty() ? std::nullopt : batch.records[batch.opened ? batch.records.size() - 1 : 0].timestamp)
    delivery.offered_after = std::max(delivery.offered_after, settings.instant_of(*made));
  delivery.offered_after = std::min(delivery.offered_after, delivery.offered_by);
  const Instant begin = std::max(delivery.offered_after, std::min(settings.start.monotonic, arrived));
  if (request) delivery.delay = delay_over({begin, arrived}, present_at.has_value(), throttled_until);
  return delivery;
}

// The wait is cut where the wire allows. The largest part names it, if that is half or more.
Delay Fetches::delay_over(Interval wait, bool was_there, Instant throttled_until) const {
  if (!error.empty()) return Delay::fetch_error;
  std::array<Duration, kNames<Delay>.size()> parts{};
  Instant now = wait.begin;
  const auto spend = [&](Instant until, Delay delay) {
    until = std::clamp(until, now, wait.end);
    parts.at(static_cast<std::size_t>(delay)) += until - std::exchange(now, until);
  };
  const Instant asked = unanswered_since.value_or(request->time);
  const Instant answered = answered_at.value_or(asked);
  if (throttled_until > std::max(now, wait.end - kQuotaMemory)) spend(wait.end, Delay::quota);
  // In a backlog, the last round of fetching stands for all those that the batch has waited through.
  if (was_there) spend(wait.end, asked - answered > wait.end - asked ? Delay::fetch_backoff : Delay::broker);
  spend(answered, was_answered_late ? Delay::broker : Delay::unknown);
  // No client backs off for so long by itself.
  spend(asked, asked - answered > kBetweenFetches + request->max_wait ? Delay::paused : Delay::fetch_backoff);
  spend(request->time, Delay::no_answer);
  if (request->waits_for_bytes) spend(request->time + request->max_wait, Delay::fetch_min_bytes);
  if (wait.end - request->time > request->max_wait + kAnswerGrace) spend(wait.end, Delay::broker);
  const auto* const largest = std::ranges::max_element(parts);
  return 2 * *largest >= wait.length() ? static_cast<Delay>(largest - parts.begin()) : Delay::unknown;
}

bool Fetches::is_awaited(Instant now) const {
  return unanswered_since && now <= *unanswered_since + request->max_wait + kBetweenFetches;
}

}  // namespace whylag::analysis
