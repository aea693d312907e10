#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "whylag/events.h"

namespace whylag::analysis {

// When a JVM had stopped its application: while HotSpot's VM thread, or one of its stop-the-world workers, was not
// parked.
class GcPauses {
 public:
  // Takes the waits of those threads. Returns the part of a pause that has now become known.
  std::optional<Interval> add(Instant time, Tid thread, const Wait& wait);

  // In order.
  [[nodiscard]] std::vector<Interval> within(Interval interval) const;
  [[nodiscard]] bool is_empty() const { return finished_.empty() && active_.empty(); }

 private:
  Interval finish(Instant end);

  std::set<Tid> active_;
  Instant since_;
  std::deque<Interval> finished_;
};

}  // namespace whylag::analysis
