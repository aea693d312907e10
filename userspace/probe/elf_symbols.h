#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "whylag/descriptor.h"

namespace whylag::probe {

// The file offsets of the functions that an ELF file defines, exported or not, whose names begin with `prefix`.
std::map<std::string, std::uint64_t> find_functions(const Descriptor& file, std::string_view prefix);

}  // namespace whylag::probe
