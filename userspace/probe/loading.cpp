#include "probe/loading.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <bitset>
#include <cstdio>

#include "probe/host.h"
#include "probe/uprobes.h"
#include "whylag/kernel_events.h"
#include "whylag_bpf.skel.h"

namespace whylag::probe {
namespace {

enum Optional : std::uint8_t { kSockets, kFileReads, kFaults, kStacks, kLibrdkafka, kGo, kTls, kAgent, kOptionals };
using Optionals = std::bitset<kOptionals>;

constexpr std::array<std::pair<const char*, const char*>, kOptionals> kCosts{{
    {"socket_tracepoints", "sockets are read at sys_exit, which slows every system call on the host a little"},
    {"cached_reads", "file reads are seen at sys_exit, which slows every system call on the host a little"},
    {"major_faults", "a major fault is `disk` with no file"},
    {"stacks", "there are no CPU samples, and librdkafka's hooks are not held to --overhead"},
    {"librdkafka_hooks", "librdkafka's records are ranges"},
    {"go_hooks", "Go clients' records are ranges"},
    {"tls_hooks", "--tls reads nothing outside JVMs"},
    {"jvm_agent", "--jvm-attach does nothing"},
}};

int print_libbpf_message(libbpf_print_level level, const char* format, va_list arguments) {
  static const bool is_wanted = secure_getenv("WHYLAG_BPF_LOG") != nullptr;
  return is_wanted && level != LIBBPF_DEBUG ? std::vfprintf(stderr, format, arguments) : 0;
}

wl_settings settings_of(const Options& options, Optionals chosen, std::uint32_t pid_namespace) {
  const Cgroup cgroup = options.scope.cgroup.value_or(Cgroup{});
  return {
      .slow_call = static_cast<__u64>(options.slow_call.count()),
      .record_interval = static_cast<__u64>(options.budget.record_interval().count()),
      .byte_interval = static_cast<__u64>(options.budget.byte_interval().count()),
      .page_bytes = static_cast<__u64>(getpagesize()),
      .ring_bytes = options.ring_bytes,
      .cgroup_hierarchy = cgroup.hierarchy,
      .pod_hierarchy = options.scope.pod_hierarchy.value_or(0),
      .pid_namespace = pid_namespace,
      .own_pid = static_cast<__u32>(getpid()),
      .whole_host = static_cast<__u8>(options.scope.whole_host),
      .has_cgroup = static_cast<__u8>(options.scope.cgroup.has_value()),
      .only_pods = static_cast<__u8>(options.scope.pod_hierarchy.has_value()),
      .read_payload = static_cast<__u8>(options.payload),
      .read_tls = static_cast<__u8>(options.tls),
      .read_operations = static_cast<__u8>(options.operations),
      .sockets_at_syscall_exit = static_cast<__u8>(!chosen[kSockets]),
      .files_at_syscall_exit = static_cast<__u8>(!chosen[kFileReads]),
  };
}

// An error is an errno.
tl::expected<Skeleton, int> try_loading(const Options& options, Optionals chosen, std::uint32_t pid_namespace) {
  Skeleton skeleton{whylag_bpf__open(), whylag_bpf__destroy};
  if (!skeleton) return tl::unexpected{ENOMEM};
  skeleton->rodata->settings = settings_of(options, chosen, pid_namespace);
  skeleton->bss->scope_cgroup = options.scope.cgroup.value_or(Cgroup{}).id;
  for (bpf_map* ring : {skeleton->maps.timing_ring, skeleton->maps.byte_ring})
    bpf_map__set_max_entries(ring, options.ring_bytes);
  const auto& all = skeleton->progs;
  const std::initializer_list<std::pair<bpf_program*, Optional>> optional{
      {all.on_socket_send, kSockets},    {all.on_socket_receive, kSockets},
      {all.on_cached_read, kFileReads},  {all.on_fault, kFaults},
      {all.on_cpu_clock, kStacks},       {all.on_hook_entry, kLibrdkafka},
      {all.on_hook_return, kLibrdkafka}, {all.on_go_hook, kGo},
      {all.on_tls_entry, kTls},          {all.on_tls_return, kTls},
      {all.on_agent_write, kAgent}};
  for (const auto& [program, part] : optional) {
    bpf_program__set_autoload(program, chosen[part]);
    if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE) prefer_multi_link(program);
  }
  bpf_program__set_autoload(all.on_syscall_exit, !chosen[kSockets] || !chosen[kFileReads]);
  if (const int error = whylag_bpf__load(skeleton.get())) return tl::unexpected{-error};
  if (const int error = whylag_bpf__attach(skeleton.get())) return tl::unexpected{-error};
  return skeleton;
}

Optionals wanted_by(const Options& options, const KernelFeatures& kernel) {
  const bool hooks = options.uprobes && kernel.uprobes;
  return Optionals{}
      .set(kSockets, kernel.socket_tracepoints)
      .set(kFileReads, kernel.cached_read_tracepoint)
      .set(kFaults, kernel.fault_tracepoint)
      .set(kStacks)
      .set(kLibrdkafka, hooks)
      .set(kGo, hooks)
      .set(kTls, hooks && options.tls)
      .set(kAgent, options.jvm_attach);
}

tl::unexpected<Error> refused(int error) {
  const char* remedy = error == EPERM ? "A container needs to be privileged, and kernel lockdown must allow BPF."
                                      : "Run `whylag doctor`, and set WHYLAG_BPF_LOG=1 for the kernel's reasons.";
  return fail(fmt::format("cannot load BPF programs: {}. {}", describe_errno(error), remedy));
}

}  // namespace

Result<Loaded> load_programs(const Options& options) {
  libbpf_set_print(print_libbpf_message);
  const auto kernel = check_privileges().and_then(find_kernel_features);
  if (!kernel) return fail(kernel.error());
  struct stat pid_namespace {};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) return fail("cannot read /proc/self/ns/pid. Mount /proc.");
  const auto load = [&](Optionals chosen) {
    return try_loading(options, chosen, static_cast<std::uint32_t>(pid_namespace.st_ino));
  };

  const Optionals wanted = wanted_by(options, *kernel);
  std::array<int, kOptionals> errors{};
  auto skeleton = load(wanted);
  if (!skeleton) {
    // libbpf does not say which program was refused, so they are added one feature at a time.
    Optionals working;
    if (const auto bare = load(working); !bare) return refused(bare.error());
    for (std::size_t part = 0; part < kOptionals; ++part) {
      if (!wanted[part]) continue;
      const auto trial = load(Optionals{working}.set(part));
      working.set(part, trial.has_value());
      if (!trial) errors.at(part) = trial.error();
    }
    skeleton = load(working);
    if (!skeleton) return refused(skeleton.error());
  }

  Loaded loaded{std::move(*skeleton), {}};
  for (std::size_t part = 0; part < kOptionals; ++part) {
    const auto [name, cost] = kCosts.at(part);
    if (!wanted[part]) continue;
    loaded.features.push_back({name, errors.at(part) == 0
                                         ? ""
                                         : fmt::format("The kernel refused the program for {} ({}), so {}.", name,
                                                       describe_errno(errors.at(part)), cost)});
  }
  return loaded;
}

}  // namespace whylag::probe
