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

// Of the frames that a virtual thread has left in the heap. They are whole if they reach the chunk's bottom.
Frames walk_chunk(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant copied,
                  const StackLinks& chunk, Address sp, Address bottom);

// Under it lie the frames of whichever thread carries the virtual one.
inline bool starts_virtual_thread(const Frame& frame) {
  return frame.function == "Continuation.enter" && frame.package == "jdk.internal.vm";
}

}  // namespace whylag::runtimes::hotspot
