#include "analysis/tasks/pool_clock.h"

namespace whylag::analysis {

PoolClock::Run& PoolClock::add(const ThreadSpan& span, Stake stake) {
  Run& run = runs.try_emplace(span.thread, Run{{now_, now_}}).first->second;
  if (run.stake != stake && !run.is_followed) run = {{now_, now_}};
  run.time.end = span.time.end;
  run.reason = span.what.reason;
  run.stake = stake;
  return run;
}

void PoolClock::lose_track_until(Instant end) {
  runs.clear();
  calls.clear();
  blind_until_ = std::max(blind_until_, end);
}

Instant PoolClock::next_change(Instant limit) {
  if (is_blind()) limit = std::min(limit, blind_until_);
  for (const auto& [thread, run] : runs) limit = std::min(limit, run.time.end);
  const auto pauses = books_.context.pauses.within({now_, limit});
  is_in_gc_ = !pauses.empty() && pauses.front().begin == now_;
  return pauses.empty() ? limit : is_in_gc_ ? pauses.front().end : pauses.front().begin;
}

bool PoolClock::is_quiescent() const {
  const auto is_astir = [](const auto& entry) {
    return entry.second.stake != Stake::possible && !entry.second.is_followed;
  };
  return !overriding_reason() && std::ranges::none_of(runs, is_astir) &&
         std::ranges::none_of(calls, [](const auto& entry) { return entry.second.kind == Call::Kind::commit; });
}

// These hold up all else, so none of their time is a peer's fault.
std::optional<Reason> PoolClock::overriding_reason() const {
  if (is_blind()) return reason::lost_events;
  if (std::ranges::any_of(runs, [](const auto& entry) { return entry.second.reason == reason::stopped; }))
    return reason::stopped;
  return is_in_gc_ ? std::optional{reason::gc} : std::nullopt;
}

Reason PoolClock::reason_with_none_at_work(Reason unseen_wait) const {
  if (!calls.empty()) return calls.begin()->second.peer;
  std::optional<Reason> only_possible;
  int possible = 0;
  for (const auto& [thread, run] : runs) {
    if (run.stake == Stake::held) return run.reason;
    only_possible = ++possible == 1 ? std::optional{run.reason} : std::nullopt;
  }
  return unseen_wait == reason::unknown ? only_possible.value_or(unseen_wait) : unseen_wait;
}

void PoolClock::spend(Instant end, Reason unseen_wait) {
  const auto overriding = overriding_reason();
  stopped_since_ = overriding == reason::stopped ? std::optional{stopped_since_.value_or(now_)} : std::nullopt;
  shares_.clear();
  for (auto& [thread, run] : runs) {
    if (run.stake == Stake::working) run.causes.add(shares_.emplace_back(overriding.value_or(run.reason)), end - now_);
  }
  for (const auto& [id, call] : calls) {
    if (call.kind != Call::Kind::commit) shares_.push_back(overriding.value_or(call.peer));
  }
  if (shares_.empty()) shares_.push_back(overriding.value_or(reason_with_none_at_work(unseen_wait)));
  const auto is_wait = [](Reason each) { return each.cause == Cause::call || each.cause == Cause::sleep; };
  if (end - now_ > kNextToNothing && std::ranges::count_if(shares_, is_wait) > 1) books_.overlapped_at = end;
  std::ranges::sort(shares_);
  const Interval time{now_, end};
  for (auto share = shares_.begin(); share != shares_.end();) {
    const Reason reason = *share;
    share = std::upper_bound(share, shares_.end(), reason);
    const Instant until = end - time.length() / std::ssize(shares_) * (shares_.end() - share);
    books_.book(kPool, {std::exchange(now_, until), until}, reason);
  }
}

}  // namespace whylag::analysis
