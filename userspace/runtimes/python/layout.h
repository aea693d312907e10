// Where one running CPython keeps what is read of it.
#pragma once

#include <optional>

#include "runtimes/native/memory.h"
#include "whylag/kernel_events.h"

namespace whylag::runtimes::python {

inline constexpr int kOldestMinor = 9;
inline constexpr int kNewestMinor = 14;
template <typename Value>
using ByVersion = std::array<Value, kNewestMinor - kOldestMinor + 1>;

struct Layout {
  int minor = 0;  // of Python 3
  wl_python_guide guide{};
  Address code_type = 0;
  // Offsets in a code object.
  std::uint32_t file = 0;
  std::uint32_t first_line = 0;
  std::uint32_t line_table = 0;
  std::uint32_t instructions = 0;
  // Addresses.
  Address interpreter = 0;
  Address modules = 0;  // of the pointer to sys.modules
  Address gil = 0;

  // How many bytes into its code's instructions a frame is, by its own word for that.
  [[nodiscard]] std::uint64_t place_in(Address code, std::uint64_t instruction) const {
    if (minor >= 11) return instruction - code - instructions;
    return minor == 10 ? 2 * instruction : instruction;
  }

  template <typename Value>
  [[nodiscard]] const Value& pick(const ByVersion<Value>& values) const {
    return values.at(minor - kOldestMinor);
  }
};

// `runtime` is the address of _PyRuntime. Nothing for an unknown version, a build without the GIL, or an interpreter
// that has not started.
std::optional<Layout> layout_of(const Memory& memory, int minor, Address runtime, Address code_type);

}  // namespace whylag::runtimes::python
