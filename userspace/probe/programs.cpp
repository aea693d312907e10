#include "probe/programs.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cstdio>

#include "probe/procfs.h"

#include "whylag_bpf.skel.h"

namespace whylag::probe {
namespace {

// Not a round number, which would beat with the program's timers.
constexpr Duration kSampleEvery = Duration{std::chrono::seconds{1}} / 49;

int print_libbpf_message(libbpf_print_level level, const char* format, va_list arguments) {
  static const bool is_wanted = secure_getenv("WHYLAG_BPF_LOG") != nullptr;
  return is_wanted && level != LIBBPF_DEBUG ? std::vfprintf(stderr, format, arguments) : 0;
}

tl::unexpected<Error> refused(std::string_view step, int error) {
  const char* remedy = error == EPERM || error == EACCES
                           ? "A container needs to be privileged, and kernel lockdown must allow BPF."
                           : "Run `whylag doctor`, and set WHYLAG_BPF_LOG=1 for the kernel's reasons.";
  return fail(fmt::format("cannot {} BPF programs: {}. {}", step, describe_errno(error), remedy));
}

// The programs write nothing to the iterator's file, but a read stops early on a host with very many tasks.
void run_iterator(bpf_link* link) {
  const Descriptor iterator{bpf_iter_create(bpf_link__fd(link))};
  std::array<char, 16> unused{};
  while (iterator && read(iterator.get(), unused.data(), unused.size()) < 0 && (errno == EAGAIN || errno == EINTR)) {
  }
}

void add_to_set(bpf_map* set, std::uint32_t key, Pid pid) {
  bpf_map_update_elem(bpf_map__fd(set), &key, &pid, BPF_ANY);
}

}  // namespace

Programs::Programs(EventSink sink)
    : sink_(std::move(sink)), skeleton_(whylag_bpf__open(), whylag_bpf__destroy), rings_(nullptr, ring_buffer__free) {}

Programs::~Programs() = default;

Result<std::unique_ptr<Programs>> Programs::load(const Options& options, EventSink sink) {
  libbpf_set_print(print_libbpf_message);
  std::unique_ptr<Programs> programs{new Programs{std::move(sink)}};
  return check_privileges()
      .and_then(find_kernel_features)
      .and_then([&](const KernelFeatures& features) { return programs->configure(options, features); })
      .and_then([&] { return programs->attach(options.scope); })
      .map([&] { return std::move(programs); });
}

Result<> Programs::configure(const Options& options, const KernelFeatures& features) {
  if (!skeleton_) return refused("open", ENOMEM);
  options_ = options;
  options_.uprobes &= features.uprobes;
  struct stat pid_namespace {};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) return fail("cannot read /proc/self/ns/pid. Mount /proc.");
  const Cgroup cgroup = options.scope.cgroup.value_or(Cgroup{});
  skeleton_->rodata->settings = {
      .slow_call = static_cast<__u64>(options.slow_call.count()),
      .cgroup_id = cgroup.id,
      .cgroup_hierarchy = cgroup.hierarchy,
      .pid_namespace = static_cast<__u32>(pid_namespace.st_ino),
      .own_pid = static_cast<__u32>(getpid()),
      .whole_host = static_cast<__u8>(options.scope.whole_host),
      .read_payload = static_cast<__u8>(options.payload),
      .read_tls = static_cast<__u8>(options.tls),
      .sockets_at_syscall_exit = static_cast<__u8>(!features.socket_tracepoints),
      .files_at_syscall_exit = static_cast<__u8>(!features.cached_read_tracepoint),
  };

  const auto& programs = skeleton_->progs;
  bpf_program__set_autoload(programs.on_socket_send, features.socket_tracepoints);
  bpf_program__set_autoload(programs.on_socket_receive, features.socket_tracepoints);
  bpf_program__set_autoload(programs.on_cached_read, features.cached_read_tracepoint);
  bpf_program__set_autoload(programs.on_syscall_exit, !features.socket_tracepoints || !features.cached_read_tracepoint);
  bpf_program__set_autoload(programs.on_fault, features.fault_tracepoint);
  bpf_program__set_autoload(programs.on_agent_write, options.jvm_attach);
  for (bpf_program* hook : {programs.on_hook_entry, programs.on_hook_return, programs.on_go_hook, programs.on_tls_entry,
                            programs.on_tls_return}) {
    const bool reads_tls = hook == programs.on_tls_entry || hook == programs.on_tls_return;
    bpf_program__set_autoload(hook, options_.uprobes && (options.tls || !reads_tls));
    prefer_multi_link(hook);
  }
  return {};
}

Result<> Programs::attach(const Scope& scope) {
  if (const int error = whylag_bpf__load(skeleton_.get())) return refused("load", -error);
  for (const Pid pid : scope.pids) add_to_set(skeleton_->maps.scope_roots, static_cast<std::uint32_t>(pid), pid);

  const auto deliver = [](void* sink, void* event, std::size_t size) {
    (*static_cast<EventSink*>(sink))({static_cast<const std::uint8_t*>(event), size});
    return 0;
  };
  rings_.reset(ring_buffer__new(bpf_map__fd(skeleton_->maps.timing_ring), deliver, &sink_, nullptr));
  if (!rings_ || ring_buffer__add(rings_.get(), bpf_map__fd(skeleton_->maps.byte_ring), deliver, &sink_) != 0) {
    return refused("read from", errno);
  }
  if (const int error = whylag_bpf__attach(skeleton_.get())) return refused("attach", -error);
  start_sampling();
  return {};
}

// Without a CPU's clock, only stacks are missing.
void Programs::start_sampling() {
  perf_event_attr clock{};
  clock.type = PERF_TYPE_SOFTWARE;
  clock.size = sizeof(clock);
  clock.config = PERF_COUNT_SW_CPU_CLOCK;
  clock.sample_period = kSampleEvery.count();
  clock.exclude_idle = 1;
  for (int cpu = 0; cpu < libbpf_num_possible_cpus(); ++cpu) {
    Descriptor event{static_cast<int>(syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC))};
    if (event && ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, bpf_program__fd(skeleton_->progs.on_cpu_clock)) == 0)
      cpu_clocks_.push_back(std::move(event));
  }
}

void Programs::survey() { run_iterator(skeleton_->links.survey_tasks); }

void Programs::open_window() {
  skeleton_->bss->named_processes = 0;
  skeleton_->bss->window_open = 1;
  survey();
}

void Programs::watch(std::uint32_t kernel_pid, Pid pid) { add_to_set(skeleton_->maps.watched, kernel_pid, pid); }

void Programs::snapshot(wl_snapshot kind) {
  skeleton_->bss->snapshot_kind = kind;
  run_iterator(skeleton_->links.snapshot_tasks);
}

void Programs::drain(Duration timeout) {
  // Most events wake no one, so the poll alone would miss them.
  if (timeout > Duration::zero()) {
    ring_buffer__poll(rings_.get(), static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));
  }
  ring_buffer__consume(rings_.get());
}

Result<> Programs::allows_hooks(Pid pid, bool with_return_probes) const {
  if (!options_.uprobes) return fail("uprobes are off, by --no-uprobes or in this kernel. Allow them.");
  if (with_return_probes && status_number(pid, "Seccomp") > 0 && return_probes_trip_seccomp()) {
    return fail(
        "on this kernel a return probe could kill a process that runs under seccomp. Use Linux 6.12.14, 6.14 or "
        "later.");
  }
  return {};
}

bpf_program* Programs::program(Hooked where) const {
  const auto& all = skeleton_->progs;
  const std::array in_order{all.on_hook_entry, all.on_hook_return, all.on_tls_entry, all.on_tls_return, all.on_go_hook};
  return in_order.at(static_cast<std::size_t>(where));
}

std::vector<Pid> Programs::pids_in_scope() const {
  const int set = bpf_map__fd(skeleton_->maps.pid_scope);
  std::vector<Pid> pids;
  std::uint32_t key = 0;
  for (const void* previous = nullptr; bpf_map_get_next_key(set, previous, &key) == 0; previous = &key) {
    if (Pid pid{}; bpf_map_lookup_elem(set, &key, &pid) == 0) pids.push_back(pid);
  }
  return pids;
}

// The kernel skips a program that is already running on the same CPU, and counts that itself. A skipped socket
// event is not counted: most are of processes out of scope, and a gap in a Kafka stream is a decode error.
std::uint64_t Programs::lost_events() const {
  std::uint64_t lost = skeleton_->bss->lost_events;
  for (const bpf_program* program : {skeleton_->progs.on_switch, skeleton_->progs.on_waking}) {
    bpf_prog_info info{};
    std::uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0) lost += info.recursion_misses;
  }
  return lost;
}

}  // namespace whylag::probe
