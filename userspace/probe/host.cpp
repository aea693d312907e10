#include "probe/host.h"

#include <bpf/btf.h>
#include <fmt/format.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <memory>

#include "arch.h"
#include "probe/uprobes.h"

namespace whylag::probe {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, decltype(&cap_free)>;

constexpr const char* kKernelTypes = "/sys/kernel/btf/vmlinux";
constexpr auto kUretprobeSyscall = static_cast<unsigned>(WL_URETPROBE_SYSCALL);

// The real system call answers a stranger with SIGILL, so it is tried in a child.
bool uretprobe_syscall_fails_with(int expected, bool under_filter) {
  const pid_t child = fork();
  if (child == 0) {
    std::array<sock_filter, 4> deny{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kUretprobeSyscall, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog filter{deny.size(), deny.data()};
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (under_filter && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) _exit(0);
    _exit(syscall(kUretprobeSyscall) == -1 && errno == expected ? 0 : 1);
  }
  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return child < 0 ? under_filter : status == 0;
}

}  // namespace

bool holds_capability(int capability) {
  const Capabilities held{cap_get_proc(), cap_free};
  cap_flag_value_t value = CAP_CLEAR;
  cap_get_flag(held.get(), capability, CAP_EFFECTIVE, &value);
  return value == CAP_SET;
}

void keep_only_capabilities(const std::set<int>& wanted) {
  const Capabilities kept{cap_init(), cap_free};
  for (cap_value_t each = 0; each < cap_max_bits(); ++each) {
    if (!wanted.contains(each)) {
      cap_drop_bound(each);
    } else if (holds_capability(each)) {
      for (const cap_flag_t set : {CAP_EFFECTIVE, CAP_PERMITTED}) cap_set_flag(kept.get(), set, 1, &each, CAP_SET);
    }
  }
  cap_set_proc(kept.get());
}

bool perf_events_need_admin(bool with_uprobes) {
  int paranoia = 0;
  std::ifstream{"/proc/sys/kernel/perf_event_paranoid"} >> paranoia;
  return paranoia > 2 || (with_uprobes && !multi_links_work());
}

Result<> check_privileges() {
  std::vector<std::string_view> missing;
  if (!holds_capability(CAP_BPF) && !holds_capability(CAP_SYS_ADMIN)) missing.emplace_back("CAP_BPF");
  if (!holds_capability(CAP_PERFMON) && !holds_capability(CAP_SYS_ADMIN)) missing.emplace_back("CAP_PERFMON");
  if (missing.empty()) return {};
  return fail(fmt::format("cannot load BPF programs: {} {} missing. Run as root, with sudo.",
                          fmt::join(missing, " and "), missing.size() == 1 ? "is" : "are"));
}

Result<KernelFeatures> find_kernel_features() {
  const std::unique_ptr<btf, decltype(&btf__free)> types{btf__parse_raw(kKernelTypes), btf__free};
  if (!types) {
    return fail(fmt::format(
        "cannot read the kernel's BTF at {}: {}. Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and in a container "
        "mount /sys/kernel/btf.",
        kKernelTypes, describe_errno(errno)));
  }
  const auto has_tracepoint = [&](const std::string& name) {
    return btf__find_by_name_kind(types.get(), ("btf_trace_" + name).c_str(), BTF_KIND_TYPEDEF) > 0;
  };
  if (btf__find_by_name_kind(types.get(), "bpf_copy_from_user_task", BTF_KIND_FUNC) <= 0) {
    return fail(
        "this kernel lacks BPF helpers that whylag needs. Use Linux 6.1 or later, or a kernel with their backports.");
  }
  return KernelFeatures{
      .socket_tracepoints = has_tracepoint("sock_send_length") && has_tracepoint("sock_recv_length"),
      .cached_read_tracepoint = has_tracepoint("mm_filemap_get_pages"),
      .fault_tracepoint = has_tracepoint("page_fault_user"),
      .uprobes = access("/sys/bus/event_source/devices/uprobe/type", R_OK) == 0,
  };
}

bool return_probes_trip_seccomp() {
  static const bool trips = WL_URETPROBE_SYSCALL >= 0 && !uretprobe_syscall_fails_with(ENOSYS, false) &&
                            uretprobe_syscall_fails_with(EPERM, true);
  return trips;
}

}  // namespace whylag::probe
