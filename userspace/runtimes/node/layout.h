#pragma once

#include <map>
#include <optional>

#include "runtimes/native/memory.h"
#include "whylag/kernel_events.h"

namespace whylag::runtimes::node {

inline constexpr std::string_view kExportPrefix = "v8dbg_";
inline constexpr unsigned kSmallIntegerShift = 32;
// From this many on, a scope keeps its variables' names in one table.
inline constexpr std::uint64_t kFewestLocalsInTable = 75;

// Where V8 keeps a function's name and its script's, by the constants that it exports for debuggers.
struct Layout {
  wl_node_guide guide{};
  std::uint32_t shared_type = 0;
  std::uint32_t scope_type = 0;
  std::uint32_t script_type = 0;
  std::uint32_t script_at = 0;
  std::uint32_t script_name_at = 0;
  // A scope's slots, counted from the one after its map.
  std::uint32_t local_count_slot = 0;
  std::uint32_t first_local_slot = 0;
  // For timers, and what awaits them.
  std::uint32_t context_at = 0;
  std::uint32_t object_type = 0;
  std::uint32_t number_type = 0;
  std::uint32_t promise_type = 0;
  std::uint32_t reaction_type = 0;
  std::uint32_t async_function_type = 0;
};

// Nothing if a constant is missing, or pointers are compressed.
std::optional<Layout> layout_of(const Memory& memory, const std::map<std::string, Address>& exports);

}  // namespace whylag::runtimes::node
