#pragma once

#include <deque>

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// When a JVM had stopped its application: while HotSpot's VM thread, or one of its stop-the-world workers, was not
// parked.
class GcPauses {
 public:
  // Takes the waits of those threads.
  void add(Instant time, Tid thread, const Wait& wait);

  // In order.
  [[nodiscard]] std::vector<Interval> within(Interval interval) const;

 private:
  std::set<Tid> active_;
  std::deque<Interval> pauses_;  // the last has no end while a thread is active
};

}  // namespace whylag::analysis
