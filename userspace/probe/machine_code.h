// The little that must be known of a Go function's instructions to put breakpoints in it.
#pragma once

#include <optional>
#include <vector>

#include "whylag/basics.h"

namespace whylag::probe {

enum class Machine : std::uint8_t { x86_64, arm64 };

// As most Go functions begin.
bool checks_its_stack(Bytes code, Machine machine);

// Where the return instructions are in a function's code. Nothing unless all of it decodes.
std::optional<std::vector<std::uint64_t>> find_returns(Bytes code, Machine machine);

}  // namespace whylag::probe
