#pragma once

#include <istream>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "whylag/result.h"

namespace whylag::compare {

using Figures = std::map<std::string, double>;

// One group's processes together. Times are seconds.
struct Group {
  std::set<std::string> states;
  double records = 0;
  Figures percentiles;  // the worst process's
  // Sums over all records, by cause.
  Figures latency;
  Figures handler_time;
};
using Groups = std::map<std::string, Group>;

// An error says what is wrong with the file.
Result<Groups> parse_saved_report(std::istream& file);
Result<Groups> read_saved_report(const std::string& path);

}  // namespace whylag::compare
