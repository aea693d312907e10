// What the live view shows, as lines of printable text.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "whylag/report.h"

namespace whylag::output {

inline constexpr auto kTabs = names("causes", "partitions", "slow records");

struct BoardRow {
  std::string id;
  State state = State::unknown;
  std::string line;
  std::vector<std::string> verdict;
  std::array<std::vector<std::string>, kTabs.size()> tabs;
};

struct Board {
  std::string title;
  std::string columns;
  std::vector<BoardRow> rows;
};

Board make_board(const Report& report, std::size_t width);

}  // namespace whylag::output
