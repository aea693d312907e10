#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "runtimes/native/elf_file.h"
#include "whylag/basics.h"

namespace whylag::runtimes {

// File offsets.
struct GoFunction {
  std::uint64_t entry = 0;
  std::vector<std::uint64_t> returns;
};

// From the table that Go's runtime keeps, and that stripping leaves. `visit` takes a function's name, file offset and
// size. False for a program that is not Go 1.18 or later.
bool each_go_function(const ElfFile& file,
                      const std::function<void(std::string_view, std::uint64_t, std::uint64_t)>& visit);

// A name also matches under a vendor's path.
std::optional<std::map<std::string_view, GoFunction>> find_go_functions(const ElfFile& file,
                                                                        std::span<const std::string_view> names);

}  // namespace whylag::runtimes
