#include "session/scoping.h"

namespace whylag::session {

Result<probe::Scope> find_scope(const WatchOptions& options, std::optional<Pid> command,
                                metadata::Containers& containers) {
  probe::Scope scope{options.pids, std::nullopt, options.pids.empty() && !options.cgroup && !command};
  for (const Pid pid : options.pids) {
    if (const auto found = probe::check_process(pid); !found) return fail(found.error());
  }
  if (command) scope.pids.push_back(*command);
  if (options.cgroup) {
    const auto cgroup = probe::find_cgroup(*options.cgroup);
    if (!cgroup) return fail(cgroup.error());
    scope.cgroup = *cgroup;
  }
  if (!options.name_space) return scope;
  for (const auto& directory : containers.hierarchies()) {
    if (const auto top = probe::find_cgroup(directory))
      scope.pod_hierarchy = std::max(scope.pod_hierarchy.value_or(0), top->hierarchy);
  }
  if (!scope.pod_hierarchy) return fail("--namespace needs the host's /sys/fs/cgroup. Mount it under --host-root.");
  scope.pods = find_pods(*options.name_space, containers);
  return scope;
}

std::set<probe::Cgroup> find_pods(const std::string& name_space, metadata::Containers& containers) {
  std::set<probe::Cgroup> pods;
  for (const auto& directory : containers.pods_in(name_space)) {
    if (const auto pod = probe::find_cgroup(directory)) pods.insert(*pod);
  }
  return pods;
}

}  // namespace whylag::session
