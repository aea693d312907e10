#include "analysis/waits/gc_pauses.h"

namespace whylag::analysis {

void GcPauses::add(Instant time, Tid thread, const Wait& wait) {
  // SIGSTOP wakes every thread in order to stop it.
  const bool was_parked = wait.activity == Activity::futex || wait.activity == Activity::stopped;
  if (was_parked && active_.erase(thread) > 0 && active_.empty())
    pauses_.back().end = std::max(pauses_.back().begin, wait.blocked);
  if (was_parked && wait.in_progress) return;
  // A thread that a pause has woken continues it. Otherwise nothing is stopped until the thread runs.
  if (pauses_.empty() || wait.woken > pauses_.back().end) pauses_.push_back({time});
  if (pauses_.size() > kMostPauses) pauses_.pop_front();
  pauses_.back().end = Instant::max();
  active_.insert(thread);
}

std::vector<Interval> GcPauses::within(Interval interval) const {
  std::vector<Interval> parts;
  for (auto pause = std::ranges::upper_bound(pauses_, interval.begin, {}, &Interval::end);
       pause != pauses_.end() && pause->begin < interval.end; ++pause)
    parts.push_back({std::max(pause->begin, interval.begin), std::min(pause->end, interval.end)});
  return parts;
}

}  // namespace whylag::analysis
