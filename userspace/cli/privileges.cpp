#include "cli/privileges.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "probe/host.h"

namespace whylag::cli {

// docs/security.md says what each is for.
void drop_privileges(const ReportOptions& options) {
  using probe::capabilities;
  const probe::Capabilities held = probe::held_capabilities();
  const probe::Capabilities parts_of_admin = capabilities({CAP_BPF, CAP_PERFMON, CAP_CHECKPOINT_RESTORE});
  probe::Capabilities kept = parts_of_admin | capabilities({CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH});
  if ((held & parts_of_admin) != parts_of_admin || probe::perf_events_need_admin(options.uprobes))
    kept.set(CAP_SYS_ADMIN);
  if (options.jvm_attach) kept |= capabilities({CAP_SETUID, CAP_SETGID});
  if (!options.command.empty()) kept.set(CAP_KILL);
  if (options.output) kept |= capabilities({CAP_DAC_OVERRIDE, CAP_FOWNER});

  for (unsigned long capability = 0; capability < kept.size(); ++capability) {
    if (!kept.test(capability)) prctl(PR_CAPBSET_DROP, capability);
  }
  probe::hold_capabilities(held & kept);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_DUMPABLE, 0);
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

}  // namespace whylag::cli
