// The little that must be known of a function's instructions to put breakpoints in it, and to find its caller.
#pragma once

#include <optional>
#include <vector>

#include "whylag/basics.h"

namespace whylag::runtimes {

enum class Machine : std::uint8_t { x86_64, arm64 };

// As most Go functions begin.
bool checks_its_stack(Bytes code, Machine machine);

// The kernel emulates a few instructions under a breakpoint. The others it steps, which takes a second trap: in a
// virtual machine, five times as long in all.
bool is_stepped(Bytes code, Machine machine);

enum class Convention : std::uint8_t { c, go };

// How far into a function a breakpoint can go so as not to be stepped, and still see the call as it was made.
std::uint64_t cheapest_entry(Bytes code, Machine machine, Convention convention);

// From the start of a function's code. A jump backwards wraps around.
struct WaysOut {
  std::vector<std::uint64_t> returns;
  std::vector<std::uint64_t> jumps;
  bool jumps_to_another_file = false;
};

// Nothing unless all of it decodes.
std::optional<WaysOut> find_ways_out(Bytes code, Machine machine);

// On x86-64, by how many bytes a function's first instructions lower the stack. Nothing unless all of them decode.
std::optional<std::uint64_t> stack_taken_by(Bytes prologue);
// On x86-64, how many bytes lie under the return address, if `code` is past the freeing of its frame and about to
// return.
std::optional<std::uint64_t> stack_left_before_return(Bytes code);

}  // namespace whylag::runtimes
