// The tables in which HotSpot describes its own structures, for debuggers.
#pragma once

#include <map>

#include "runtimes/native/memory.h"

namespace whylag::runtimes::hotspot {

// "Type::field" is a field's offset or a static one's address, "Type" is a size, and any other name a constant.
using VmStructs = std::map<std::string, std::uint64_t, std::less<>>;

inline constexpr std::string_view kExportPrefix = "gHotSpotVM";

// `exports` has the address of each of libjvm's variables with that prefix.
VmStructs read_vm_structs(const Memory& memory, const std::map<std::string, Address>& exports);

}  // namespace whylag::runtimes::hotspot
