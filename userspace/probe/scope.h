#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "whylag/basics.h"
#include "whylag/result.h"

namespace whylag::probe {

struct Cgroup {
  std::uint64_t id = 0;
  std::uint32_t hierarchy = 0;  // 0 for v2

  auto operator<=>(const Cgroup&) const = default;
};

// The union of its parts. Only `whole_host` widens it to everything: an empty scope holds nothing.
struct Scope {
  std::vector<Pid> pids;
  std::optional<Cgroup> cgroup;
  bool whole_host = false;
  // Narrows the rest to the cgroups given to Probe::set_pods, which are in v2 or in this hierarchy.
  std::optional<std::uint32_t> pod_hierarchy = {};
  std::set<Cgroup> pods = {};
};

Result<> check_process(Pid pid);
// Takes a directory in a mounted hierarchy, or a path as /proc/PID/cgroup shows it for v2.
Result<Cgroup> find_cgroup(const std::string& path);
// In it or below it.
bool has_processes(const std::string& cgroup);

}  // namespace whylag::probe
