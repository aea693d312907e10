// The calls in x86-64 code, and the frames that its functions set up.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "whylag/basics.h"

namespace whylag::runtimes::native {

// Addresses are reckoned from `address`, which is that of the first byte of the code.
struct CallTarget {
  std::uint64_t address = 0;
  bool is_slot = false;  // that of a pointer to the function, as in the global offset table
};

// Those that do not go by a register.
std::vector<CallTarget> calls_in(Bytes code, std::uint64_t address);
// The offsets in tables of virtual functions by which it calls.
std::set<std::uint64_t> virtual_calls_in(Bytes code);
// Where a stub of the procedure linkage table finds its function.
std::optional<std::uint64_t> slot_of_stub(Bytes code, std::uint64_t address);

enum class CallKind : std::uint8_t { none, direct, by_register };
CallKind call_at_end_of(Bytes code);

// How far below its frame pointer a function has put its stack pointer by its first call or branch.
std::optional<std::uint64_t> depth_under_frame_pointer(Bytes function);

}  // namespace whylag::runtimes::native
