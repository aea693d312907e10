#pragma once

#include "runtimes/hotspot/sites.h"
#include "runtimes/stack_links.h"

namespace whylag::runtimes::hotspot {

// Walks one stack on x86-64. Every return address must be a call in a live method: if one is not, the walk has lost its
// way somewhere, and all that is kept is what the program counter itself shows.
Frames walk_stack(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant sampled,
                  const wl_stack_links& links);

// As many as jstack shows.
inline constexpr std::size_t kMostTaskFrames = 1024;

// Of a thread that has left Java code, from the registers that the JVM saved as it did.
Frames walk_from_anchor(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant copied,
                        const StackLinks& stack, const wl_frame_registers& anchor);

}  // namespace whylag::runtimes::hotspot
