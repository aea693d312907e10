#pragma once

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// A consumer's slowest finished work.
class SlowWorks {
 public:
  void add(SlowWork work);
  // The handler has now taken records that waited for that time.
  void count_delayed(Tid handler, Interval waited, std::uint64_t records);
  // Slowest first, with the work in progress. What was taken before comes again if it has delayed more records since.
  std::vector<SlowWork> take(Instant now, std::vector<SlowWork> in_progress);

 private:
  std::vector<SlowWork> works_;  // in the order of their ends
};

}  // namespace whylag::analysis
