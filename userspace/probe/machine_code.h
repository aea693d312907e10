// The little that must be known of a function's instructions to put breakpoints in it.
#pragma once

#include <optional>
#include <vector>

#include "whylag/basics.h"

namespace whylag::probe {

enum class Machine : std::uint8_t { x86_64, arm64 };

// As most Go functions begin.
bool checks_its_stack(Bytes code, Machine machine);

// From the start of a function's code. A jump backwards wraps around.
struct WaysOut {
  std::vector<std::uint64_t> returns;
  std::vector<std::uint64_t> jumps;
  bool jumps_to_another_file = false;
};

// Nothing unless all of it decodes.
std::optional<WaysOut> find_ways_out(Bytes code, Machine machine);

}  // namespace whylag::probe
