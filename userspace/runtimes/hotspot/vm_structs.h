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

// Looks names up, and notes whether any was missing.
class Fields {
 public:
  explicit Fields(const VmStructs& structs) : structs_(structs) {}

  [[nodiscard]] bool has(std::string_view name) const { return structs_.contains(name); }
  [[nodiscard]] bool were_all_found() const { return were_all_found_; }

  std::uint64_t value(std::string_view name) {
    const auto found = structs_.find(name);
    were_all_found_ &= found != structs_.end();
    return found == structs_.end() ? 0 : found->second;
  }

  // An offset or a size, by its present name or its former one.
  std::uint32_t operator()(std::string_view name, std::string_view former = {}) {
    const std::uint64_t found = value(has(name) || former.empty() ? name : former);
    were_all_found_ &= found < kLargestStructure;
    return found % kLargestStructure;
  }

 private:
  static constexpr std::uint64_t kLargestStructure = 1 << 14;

  const VmStructs& structs_;
  bool were_all_found_ = true;
};

}  // namespace whylag::runtimes::hotspot
