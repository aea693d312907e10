#include "cli/privileges.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>

#include "probe/host.h"

namespace whylag::cli {

// docs/security.md says what each is for.
void drop_privileges(const ReportOptions& options) {
  std::set<int> kept{CAP_BPF, CAP_PERFMON, CAP_CHECKPOINT_RESTORE};
  if (!std::ranges::all_of(kept, probe::holds_capability) || probe::perf_events_need_admin(options.uprobes))
    kept.insert(CAP_SYS_ADMIN);
  kept.insert({CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH});
  if (options.jvm_attach) kept.insert({CAP_SETUID, CAP_SETGID});
  if (!options.command.empty()) kept.insert(CAP_KILL);
  if (options.output || options.record) kept.insert({CAP_DAC_OVERRIDE, CAP_FOWNER});
  if (options.output) kept.insert(CAP_CHOWN);
  probe::keep_only_capabilities(kept);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_DUMPABLE, 0);
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

}  // namespace whylag::cli
