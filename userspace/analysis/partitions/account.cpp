#include "analysis/partitions/account.h"

namespace whylag::analysis {

void Rewinds::add(Instant now, Offset to, bool is_by_rebalance) {
  if (count == 0 || offset != to) *this = {to, 0, {now, now}};
  ++count;
  time.end = now;
  are_by_rebalance = is_by_rebalance;
  is_passed = false;
}

// A client may seek to one offset twice as it starts. It is late for its next round after three of the usual length.
bool Rewinds::go_on(Instant now) const {
  if (are_sampled) return now - time.end <= kShortestPollTimeout + kAnswerGrace;
  if (is_passed || count < (are_by_rebalance ? 2U : 3U)) return false;
  return now - time.end <= 3 * time.length() / static_cast<std::int64_t>(count - 1) + kAnswerGrace;
}

void Account::finish(const Record& record, const Work& work, std::optional<Instant> last_rebalance) {
  // Behind TLS only a hook shows that a record has come again. A pool finishes its records in any order.
  const bool is_again = record.offset < finished_to && !fetches.request && work.handler != kPool;
  if (is_again) rewinds.add(work.start, record.offset, false);
  finished_to = is_again ? record.next() : std::max(finished_to.value_or(0), record.next());
  if (last_rebalance) last_break = break_across(*last_rebalance, work.start);
  if (last_taken) usual_gap += (std::max(work.start - *last_taken, Duration::zero()) - usual_gap) / 8;
  last_taken = work.start;
  progressed_at = std::max(progressed_at, work.end);
  handler = work.handler;
  // A pool's records are taken only by estimate.
  const bool shows_owner = owner == Owner::in_doubt || (owner == Owner::another && work.handler != kPool);
  if (shows_owner && work.start >= last_rebalance) owner = Owner::this_process;
  const bool is_due = uncommitted.empty() || work.end - uncommitted.back().time >= kAnswerGrace / 4;
  if (is_due && record.offset >= committed && uncommitted.size() < kMostUncommittedSamples)
    uncommitted.push_back({record.offset, work.latest_end.value_or(work.end)});
}

void Account::commit(Offset offset) {
  committed = offset;
  std::erase_if(uncommitted, [offset](const Finished& each) { return each.offset < offset; });
  // librdkafka commits a record that it has only handed over.
  rewinds.is_passed |= offset > rewinds.offset + 1;
}

void Account::sample_position(Instant time, Offset position, bool do_records_wait) {
  const bool has_come_back = position < in_client.position && waiting_at && waiting_at->offset == position;
  if (has_come_back && (!rewinds.are_sampled || rewinds.offset != position))
    rewinds = {.offset = position, .count = 1, .time = {waiting_at->time, time}, .are_sampled = true};
  if (rewinds.are_sampled && rewinds.offset == position) rewinds.time.end = time;
  if (do_records_wait && (!waiting_at || waiting_at->offset != position)) waiting_at = {position, time};
}

Interval Account::break_across(Instant rebalance_end, Instant now) const {
  return last_taken >= rebalance_end ? last_break : Interval{last_taken.value_or(Instant::min()), now};
}

}  // namespace whylag::analysis
