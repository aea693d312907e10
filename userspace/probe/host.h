// What this host allows, found by asking it rather than by its version.
#pragma once

#include <string>
#include <vector>

#include <bitset>

#include "whylag/result.h"

namespace whylag::probe {

struct KernelFeatures {
  bool socket_tracepoints = false;
  bool cached_read_tracepoint = false;
  bool fault_tracepoint = false;
  bool uprobes = false;
};

using Capabilities = std::bitset<64>;

Capabilities capabilities(std::initializer_list<unsigned> numbers);
// Of the calling thread.
Capabilities held_capabilities();
void hold_capabilities(Capabilities kept);

Result<> check_privileges();
// Debian's kernels ask for CAP_SYS_ADMIN for any perf event, and the uprobes of older ones are perf events.
bool perf_events_need_admin(bool with_uprobes);
// Fails on a kernel with no BTF, or one that is too old.
Result<KernelFeatures> find_kernel_features();

// From Linux 6.11 a return probe makes a system call, which some kernels put to the process's seccomp filter.
// The filter may kill it for that.
bool return_probes_trip_seccomp();

}  // namespace whylag::probe
