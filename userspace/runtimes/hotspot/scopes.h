// A compiled method's debug information: at each call and safepoint, which methods were inlined there.
#pragma once

#include "runtimes/hotspot/code_cache.h"

namespace whylag::runtimes::hotspot {

struct Scope {
  Address method = 0;
  std::uint16_t bytecode_index = 0;

  bool operator==(const Scope&) const = default;
};

// Outermost first. Empty unless the compiler described that very address.
std::vector<Scope> scopes_at(const Memory& memory, const Layout& layout, const Blob& blob, Address pc);
// For any address in the method: the scopes that the descriptions before and after it share. There is at least the
// method's own. The index in the last says nothing.
std::vector<Scope> scopes_around(const Memory& memory, const Layout& layout, const Blob& blob, Address pc);

}  // namespace whylag::runtimes::hotspot
