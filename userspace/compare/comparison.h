#pragma once

#include <vector>

#include "compare/saved_report.h"
#include "whylag/basics.h"

namespace whylag::compare {

// Growth is a regression only past both. A millisecond is within any run's noise.
struct Tolerance {
  double share = 0;
  Duration time = std::chrono::milliseconds{1};
};

struct Change {
  std::string name;
  double before = 0;
  double after = 0;
  bool is_regression = false;
};

struct GroupChange {
  std::string name;
  std::optional<Group> before;
  std::optional<Group> after;
  std::vector<Change> percentiles;
  // Means per record, with the largest change first. The work's total comes before its causes.
  std::vector<Change> latency;
  std::vector<Change> work;
  bool is_regression = false;
};

// With no tolerance, nothing is a regression.
std::vector<GroupChange> compare(const Groups& before, const Groups& after, const std::optional<Tolerance>& tolerance);

}  // namespace whylag::compare
