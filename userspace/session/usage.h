// What whylag itself costs.
#pragma once

#include "whylag/basics.h"

namespace whylag::session {

Duration cpu_time();

// Resident, less the rings, which are counted with the BPF maps: they are mapped twice. Of mapped files only as much
// counts as whylag's own code takes: the rest are other processes' libraries, which the kernel can drop.
std::uint64_t own_memory();
// Returns what the allocator holds but does not use.
void release_free_memory();

}  // namespace whylag::session
