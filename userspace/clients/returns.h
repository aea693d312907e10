// How to see C functions return without harming their process.
#pragma once

#include <span>
#include <vector>

#include "probe/uprobes.h"

namespace whylag::clients {

// A return probe is the quicker, but swaps the return address. That ends a process that throws an exception past it,
// and on some kernels one under seccomp. So most files get breakpoints on the return instructions.
struct Returns {
  bool are_probes = false;
  std::vector<probe::Site> sites;
};

// An error says why the process has no hooks, with the remedy.
Result<Returns> returns_of(Pid pid, const Descriptor& file, std::span<const probe::Site> functions);

}  // namespace whylag::clients
