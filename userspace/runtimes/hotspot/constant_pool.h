#pragma once

#include "runtimes/hotspot/layout.h"

namespace whylag::runtimes::hotspot {

std::optional<Address> pool_entry(const Memory& memory, const Layout& layout, Address pool, std::uint32_t index);
// Each is empty if that is no name.
std::string symbol_text(const Memory& memory, const Layout& layout, Address symbol);
std::string pool_text(const Memory& memory, const Layout& layout, Address pool, std::uint32_t index);

}  // namespace whylag::runtimes::hotspot
