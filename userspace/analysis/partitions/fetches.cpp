#include "analysis/partitions/fetches.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {

Fetches::Move Fetches::ask(const Request& next, const std::string& from) {
  Move move = Move::onward;
  if (!fetched_to || is_after_rebalance) {
    move = Move::first;
  } else if (next.offset < *fetched_to) {
    move = Move::back;
  } else if (next.offset > *fetched_to && error == "OFFSET_OUT_OF_RANGE") {
    move = Move::reset;
  } else if (next.offset > *fetched_to) {
    move = unanswered_since ? Move::unseen : Move::skip;
  }
  // No client sends a second fetch on a connection before the first is answered.
  if (!unanswered_since || (request->connection == next.connection && !abandoned_bytes) || move == Move::unseen)
    unanswered_since = next.time;
  if (!first_offset) first_seen = next.time;
  first_offset = std::min(first_offset.value_or(next.offset), next.offset);
  request = next;
  if (broker != from) broker = from;
  fetched_to = next.offset;
  is_after_rebalance = false;
  return move;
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
  if (fetched.batches.empty()) return;
  if (!first_offset) std::tie(first_offset, first_seen) = std::tie(fetched.batches.front().first_offset, time);
  fetched_to = std::max(fetched_to.value_or(0), fetched.batches.back().last_offset + 1);
}

void Fetches::on_failed(Instant time, const std::string& name) {
  failing = {error.empty() ? time : failing.begin, time};
  error = name;
}

// A record that is too large is left out of the answers in which another partition comes first.
void Fetches::on_answered(Instant time) {
  if (abandoned_bytes && is_unserved()) return;
  was_answered_late = time > request->time + request->max_wait + kAnswerGrace;
  unanswered_since.reset();
  abandoned_bytes.reset();
  answered_at = time;
}

bool Fetches::is_awaited(Instant now) const {
  return unanswered_since && now <= *unanswered_since + request->max_wait + kBetweenFetches;
}

}  // namespace whylag::analysis
