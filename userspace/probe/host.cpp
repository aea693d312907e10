#include "probe/host.h"

#include <bpf/btf.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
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

Capabilities capabilities(std::initializer_list<unsigned> numbers) {
  Capabilities set;
  for (const unsigned number : numbers) set.set(number);
  return set;
}

Capabilities held_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> halves{};
  syscall(SYS_capget, &header, halves.data());
  return std::uint64_t{halves[1].effective} << 32U | halves[0].effective;
}

void hold_capabilities(Capabilities kept) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const auto low = static_cast<std::uint32_t>(kept.to_ullong());
  const auto high = static_cast<std::uint32_t>(kept.to_ullong() >> 32U);
  std::array<__user_cap_data_struct, 2> halves{{{low, low, 0}, {high, high, 0}}};
  syscall(SYS_capset, &header, halves.data());
}

bool perf_events_need_admin(bool with_uprobes) {
  int paranoia = 0;
  std::ifstream{"/proc/sys/kernel/perf_event_paranoid"} >> paranoia;
  return paranoia > 2 || (with_uprobes && !multi_links_work());
}

Result<> check_privileges() {
  const auto has = [held = held_capabilities()](unsigned capability) { return held.test(capability); };
  std::vector<std::string_view> missing;
  if (!has(CAP_BPF) && !has(CAP_SYS_ADMIN)) missing.emplace_back("CAP_BPF");
  if (!has(CAP_PERFMON) && !has(CAP_SYS_ADMIN)) missing.emplace_back("CAP_PERFMON");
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
    return fail("this kernel lacks BPF helpers that whylag needs. Use Linux 6.1 or later.");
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
