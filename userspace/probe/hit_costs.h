// What it costs a thread to hit a breakpoint. That differs tenfold between hosts, so it is measured.
#pragma once

#include "probe/uprobes.h"

namespace whylag::probe {

struct HitCosts {
  Duration emulated{};
  Duration stepped{};
};

// With breakpoints in whylag itself, which are added to `spent`. Zero if the kernel refuses them.
HitCosts measure_hit_costs(bpf_program* program, Breakpoints& spent);

}  // namespace whylag::probe
