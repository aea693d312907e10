// The instructions by which a C or C++ function returns, its own and those of the functions that it jumps to.
#pragma once

#include <optional>
#include <set>

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes {

// File offsets in and out. Nothing if it may return from elsewhere too.
std::optional<std::set<std::uint64_t>> find_exits(const ElfFile& file, std::uint64_t function);

}  // namespace whylag::runtimes
