// What this host allows, found by asking it rather than by its version.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "whylag/result.h"

namespace whylag::probe {

struct KernelFeatures {
  bool socket_tracepoints = false;
  bool cached_read_tracepoint = false;
  bool fault_tracepoint = false;
  bool uprobes = false;
};

// These are of the calling thread. The second narrows the bounding set too.
bool holds_capability(int capability);
void keep_only_capabilities(const std::set<int>& wanted);

Result<> check_privileges();
// Debian's kernels ask for CAP_SYS_ADMIN for any perf event, and the uprobes of older ones are perf events.
bool perf_events_need_admin(bool with_uprobes);
// Fails on a kernel with no BTF, or one that is too old.
Result<KernelFeatures> find_kernel_features();

// From Linux 6.11 a return probe makes a system call, which some kernels put to the process's seccomp filter.
// The filter may kill it for that.
bool return_probes_trip_seccomp();

}  // namespace whylag::probe
