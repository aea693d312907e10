#pragma once

#include "whylag/fleet.h"

namespace whylag::fleet {

// A partition that has lost its owner is stuck after `too_long`.
Fleet merge(std::vector<Node> nodes, Duration too_long);

}  // namespace whylag::fleet
