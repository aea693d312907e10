// Where one running CPython keeps what is read of it.
#pragma once

#include <optional>

#include "runtimes/native/memory.h"
#include "whylag/kernel_events.h"

namespace whylag::runtimes::python {

struct Layout {
  int minor = 0;  // of Python 3
  wl_python_guide guide{};
  Address code_type = 0;
  // Offsets in a code object.
  std::uint32_t file = 0;
  std::uint32_t first_line = 0;
  std::uint32_t line_table = 0;
  std::uint32_t instructions = 0;
};

// `runtime` is the address of _PyRuntime. Nothing for an unknown version, a build without the GIL, or an interpreter
// that has not started.
std::optional<Layout> layout_of(const Memory& memory, int minor, Address runtime, Address code_type);

}  // namespace whylag::runtimes::python
