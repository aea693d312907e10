#pragma once

#include <vector>

#include "analysis/work.h"
#include "whylag/report.h"

namespace whylag::analysis {

SlowWork describe_work(const Work& work);

// A consumer's slowest finished work.
class SlowWorks {
 public:
  static constexpr std::size_t kMostKept = 500;

  void add(SlowWork work);
  // A record that the handler has now taken was already waiting at `since`.
  void count_delayed(Tid handler, Instant since, std::uint64_t records);

  // Work that has delayed more records since is listed again, with only those.
  void restart(Instant now);
  // Slowest first, with the work in progress.
  [[nodiscard]] std::vector<SlowWork> list(std::vector<SlowWork> in_progress) const;

 private:
  std::vector<SlowWork> works_;  // in the order of their ends
};

}  // namespace whylag::analysis
