// From the user's flags to the scope that the kernel enforces.
#pragma once

#include "metadata/containers.h"
#include "probe/scope.h"
#include "session/options.h"

namespace whylag::session {

// `command` is the user's, which has been forked.
Result<probe::Scope> find_scope(const WatchOptions& options, std::optional<Pid> command,
                                metadata::Containers& containers);
std::set<probe::Cgroup> find_pods(const std::string& name_space, metadata::Containers& containers);

}  // namespace whylag::session
