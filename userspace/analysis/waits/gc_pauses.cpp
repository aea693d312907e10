#include "analysis/waits/gc_pauses.h"

#include <algorithm>

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostPauses = 16'384;

}  // namespace

std::optional<Interval> GcPauses::add(Instant time, Tid thread, const Wait& wait) {
  // SIGSTOP wakes every thread in order to stop it.
  const bool was_parked = wait.activity == Activity::futex || wait.activity == Activity::stopped;
  std::optional<Interval> known;
  if (was_parked && active_.erase(thread) > 0 && active_.empty()) known = finish(wait.blocked);
  if (was_parked && wait.in_progress) return known;

  if (active_.empty()) {
    // A thread that a pause has woken continues it. Otherwise nothing is stopped until the thread runs.
    const bool continues = !finished_.empty() && wait.woken <= finished_.back().end;
    since_ = continues ? finished_.back().end : time;
  } else if (wait.in_progress) {
    known = finish(time);
  }
  active_.insert(thread);
  return known;
}

Interval GcPauses::finish(Instant end) {
  const Interval part{since_, std::max(since_, end)};
  since_ = part.end;
  if (!finished_.empty() && finished_.back().end == part.begin) {
    finished_.back().end = part.end;
  } else {
    finished_.push_back(part);
  }
  if (finished_.size() > kMostPauses) finished_.pop_front();
  return part;
}

std::vector<Interval> GcPauses::within(Interval interval) const {
  std::vector<Interval> parts;
  for (auto pause = std::ranges::upper_bound(finished_, interval.begin, {}, &Interval::end);
       pause != finished_.end() && pause->begin < interval.end; ++pause) {
    parts.push_back({std::max(pause->begin, interval.begin), std::min(pause->end, interval.end)});
  }
  if (!active_.empty() && since_ < interval.end) parts.push_back({std::max(since_, interval.begin), interval.end});
  return parts;
}

}  // namespace whylag::analysis
