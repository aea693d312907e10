#pragma once

#include <optional>

#include "whylag/basics.h"

namespace whylag::runtimes::python {

// How far from a function's first line the instruction at this byte is. Nothing if the table gives it no line.
std::optional<std::int64_t> line_offset_at(int minor, Bytes table, std::uint64_t instruction);

}  // namespace whylag::runtimes::python
