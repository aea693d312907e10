#pragma once

#include "runtimes/hotspot/sites.h"

namespace whylag::runtimes::hotspot {

// Walks one stack on x86-64. Every return address must be a call in a live method: if one is not, the walk has lost its
// way somewhere, and all that is kept is what the program counter itself shows.
Frames walk_stack(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant sampled,
                  const wl_stack_links& links);

}  // namespace whylag::runtimes::hotspot
