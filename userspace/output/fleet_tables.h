// A fleet's answer in words, for the text and the page.
#pragma once

#include "whylag/fleet.h"

namespace whylag::output {

struct Table {
  std::vector<std::string> heads;
  std::vector<std::vector<std::string>> rows;  // those that matter most come first
};

// "3 members on 2 nodes, 12 partitions"
std::string size_of(const Group& group);
// "18 of 20 nodes answered in full"
std::string coverage_of(const Fleet& fleet);
// Its members, the partitions that are held up or have no owner, and its rebalances. None is empty.
std::vector<Table> tables_of(const Group& group);

}  // namespace whylag::output
