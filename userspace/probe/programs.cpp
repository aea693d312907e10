#include "probe/programs.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <fstream>
#include <utility>

#include "probe/hit_costs.h"
#include "probe/host.h"
#include "runtimes/native/procfs.h"
#include "whylag/events.h"
#include "whylag_bpf.skel.h"

namespace whylag::probe {
namespace {

// An event takes a few times its size once it is translated.
constexpr std::size_t kLeastEventCost = 320;

// The programs write nothing to the iterator's file, but a read stops early on a host with very many tasks.
void run_iterator(bpf_link* link) {
  const Descriptor iterator{bpf_iter_create(bpf_link__fd(link))};
  std::array<char, 16> unused{};
  while (iterator && read(iterator.get(), unused.data(), unused.size()) < 0 && (errno == EAGAIN || errno == EINTR)) {
  }
}

std::atomic_ref<__u64> word_of(wl_pid_set& set, std::uint32_t kernel_pid) {
  return std::atomic_ref{std::span{set.words}[kernel_pid / 64]};
}
__u64 bit_of(std::uint32_t kernel_pid) { return 1ULL << kernel_pid % 64; }

bool arm(bpf_program* program, bpf_link*& link, bool is_wanted) {
  if (bpf_program__fd(program) < 0 || (link != nullptr) == is_wanted) return true;
  bpf_link__destroy(std::exchange(link, is_wanted ? bpf_program__attach(program) : nullptr));
  return (link != nullptr) == is_wanted;
}

// Some kernels leave a ring's pages out of its account.
std::uint64_t memory_of(const bpf_map* map) {
  std::ifstream info{fmt::format("/proc/self/fdinfo/{}", bpf_map__fd(map))};
  std::uint64_t bytes = 0;
  for (std::string word; info >> word;) {
    if (word == "memlock:") info >> bytes;
  }
  return bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF ? bpf_map__max_entries(map) : bytes;
}

}  // namespace

Programs::Programs(Options options, Loaded loaded, EventSink sink)
    : options_(std::move(options)), loaded_(std::move(loaded)), sink_(std::move(sink)) {}

Programs::~Programs() = default;

Result<std::unique_ptr<Programs>> Programs::load(const Options& options, EventSink sink) {
  auto loaded = load_programs(options);
  if (!loaded) return fail(loaded.error());
  std::unique_ptr<Programs> programs{new Programs{options, std::move(*loaded), std::move(sink)}};
  const auto& maps = programs->loaded_.skeleton->maps;
  for (const Pid pid : options.scope.pids) bpf_map_update_elem(bpf_map__fd(maps.scope_roots), &pid, &pid, BPF_ANY);
  programs->set_pods(options.scope.pods);

  const auto deliver = [](void* context, void* event, std::size_t size) {
    Programs& self = *static_cast<Programs*>(context);
    self.sink_({static_cast<const std::uint8_t*>(event), size});
    self.drained_until_ = Instant{Duration{static_cast<const wl_header*>(event)->time}};
    self.drained_bytes_ += std::max(size, kLeastEventCost);
    return self.drained_bytes_ < self.options_.ring_bytes / 2 ? 0 : -EAGAIN;
  };
  programs->wake_ups_ = Descriptor{epoll_create1(EPOLL_CLOEXEC)};
  epoll_event wanted{.events = EPOLLIN | EPOLLET};
  for (const bpf_map* ring : {maps.timing_ring, maps.byte_ring}) {
    if (!programs->rings_.emplace_back(ring_buffer__new(bpf_map__fd(ring), deliver, programs.get(), nullptr),
                                       ring_buffer__free) ||
        epoll_ctl(programs->wake_ups_.get(), EPOLL_CTL_ADD, bpf_map__fd(ring), &wanted) != 0) {
      return fail(fmt::format("cannot read from the BPF programs: {}.", describe_errno(errno)));
    }
  }
  const bpf_object* object = programs->loaded_.skeleton->obj;
  for (const bpf_map* map = nullptr; (map = bpf_object__next_map(object, map)) != nullptr;)
    programs->kernel_memory_ += memory_of(map);
  programs->start_sampling();
  return programs;
}

void Programs::start_sampling() {
  const int program = bpf_program__fd(loaded_.skeleton->progs.on_cpu_clock);
  if (program < 0) return;
  perf_event_attr clock{};
  clock.type = PERF_TYPE_SOFTWARE;
  clock.size = sizeof(clock);
  clock.config = PERF_COUNT_SW_CPU_CLOCK;
  clock.sample_period = CpuSample::kEvery.count();
  clock.exclude_idle = 1;
  for (int cpu = 0; cpu < libbpf_num_possible_cpus(); ++cpu) {
    Descriptor event{static_cast<int>(syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC))};
    if (event && ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) == 0) cpu_clocks_.push_back(std::move(event));
  }
  loaded_.skeleton->bss->has_cpu_samples = cpu_clocks_.size();
  if (!cpu_clocks_.empty()) return;
  std::ranges::find(loaded_.features, "stacks", &Feature::name)->failure = fmt::format(
      "The kernel refused its CPU clocks ({}), so there are no CPU samples, and librdkafka's hooks are not held to "
      "--overhead.",
      describe_errno(errno));
}

Breakpoints Programs::price_hits() const {
  Breakpoints spent;
  if (!allows_hooks(Hooked::librdkafka_entry)) return spent;
  const HitCosts costs = measure_hit_costs(program(Hooked::librdkafka_entry), spent);
  loaded_.skeleton->bss->emulated_hit_interval = options_.budget.hit_interval(costs.emulated).count();
  loaded_.skeleton->bss->stepped_hit_interval = options_.budget.hit_interval(costs.stepped).count();
  return spent;
}

void Programs::survey() const {
  loaded_.skeleton->bss->announces_clients = 1;
  run_iterator(loaded_.skeleton->links.survey_tasks);
}

bool Programs::set_pods(const std::set<Cgroup>& pods) {
  const int set = bpf_map__fd(loaded_.skeleton->maps.pods);
  const std::uint8_t member = 1;
  for (const Cgroup& pod : pods_) {
    if (const wl_cgroup key{pod.id, pod.hierarchy}; !pods.contains(pod)) bpf_map_delete_elem(set, &key);
  }
  for (const Cgroup& pod : pods) {
    if (const wl_cgroup key{pod.id, pod.hierarchy}; !pods_.contains(pod))
      bpf_map_update_elem(set, &key, &member, BPF_ANY);
  }
  return !std::ranges::includes(std::exchange(pods_, pods), pods);
}

bool Programs::set_cgroup(Cgroup cgroup) const {
  if (cgroup.hierarchy != loaded_.skeleton->rodata->settings.cgroup_hierarchy ||
      std::atomic_ref{loaded_.skeleton->bss->scope_cgroup}.exchange(cgroup.id) == cgroup.id)
    return false;
  reconsider_sockets();
  return true;
}

bool Programs::arm_for_threads(bool is_wanted) const {
  const auto& programs = loaded_.skeleton->progs;
  auto& links = loaded_.skeleton->links;
  // Where it shows sockets too, consumers are found by it.
  const bool is_exit_wanted = is_wanted || loaded_.skeleton->rodata->settings.sockets_at_syscall_exit != 0;
  return arm(programs.on_waking, links.on_waking, is_wanted) && arm(programs.on_switch, links.on_switch, is_wanted) &&
         arm(programs.on_fault, links.on_fault, is_wanted) &&
         arm(programs.on_cached_read, links.on_cached_read, is_wanted) &&
         arm(programs.on_syscall_exit, links.on_syscall_exit, is_exit_wanted);
}

bool Programs::arm_for_agents(bool is_wanted) const {
  return arm(loaded_.skeleton->progs.on_agent_write, loaded_.skeleton->links.on_agent_write, is_wanted);
}

bool Programs::is_tls_suspended(std::uint32_t kernel_pid) const {
  std::uint32_t epoch = 0;
  return bpf_map_lookup_elem(bpf_map__fd(loaded_.skeleton->maps.tls_epochs), &kernel_pid, &epoch) == 0 &&
         epoch % 2 == 1;
}

void Programs::resume_tls(std::uint32_t kernel_pid) const {
  const int epochs = bpf_map__fd(loaded_.skeleton->maps.tls_epochs);
  std::uint32_t epoch = 0;
  if (bpf_map_lookup_elem(epochs, &kernel_pid, &epoch) == 0 && epoch++ % 2 == 1)
    bpf_map_update_elem(epochs, &kernel_pid, &epoch, BPF_EXIST);
}

void Programs::open_window() const {
  loaded_.skeleton->bss->named_processes = loaded_.skeleton->bss->announces_clients = 0;
  loaded_.skeleton->bss->window_open = 1;
  run_iterator(loaded_.skeleton->links.survey_tasks);
  loaded_.skeleton->bss->named_processes = std::numeric_limits<__u32>::max();
}

void Programs::watch(std::uint32_t kernel_pid) const {
  word_of(loaded_.skeleton->bss->watched, kernel_pid) |= bit_of(kernel_pid);
}

void Programs::unwatch(std::uint32_t kernel_pid) const {
  word_of(loaded_.skeleton->bss->watched, kernel_pid) &= ~bit_of(kernel_pid);
  snapshot(WL_SNAPSHOT_FORGET);
}

void Programs::adopt_children_of(std::uint32_t kernel_pid, Pid consumer) const {
  const wl_kin kin{static_cast<__u32>(consumer), 0};
  bpf_map_update_elem(bpf_map__fd(loaded_.skeleton->maps.kin), &kernel_pid, &kin, BPF_ANY);
}

void Programs::adopt_no_children_of(std::uint32_t kernel_pid) const {
  bpf_map_delete_elem(bpf_map__fd(loaded_.skeleton->maps.kin), &kernel_pid);
}

void Programs::exclude(std::uint32_t kernel_pid) const {
  word_of(loaded_.skeleton->bss->kafka_servers, kernel_pid) |= bit_of(kernel_pid);
  unwatch(kernel_pid);
}

void Programs::resume_hooks(std::uint32_t kernel_pid) const {
  word_of(loaded_.skeleton->bss->hooks_suspended, kernel_pid) &= ~bit_of(kernel_pid);
}

bool Programs::are_hooks_suspended(std::uint32_t kernel_pid) const {
  return (word_of(loaded_.skeleton->bss->hooks_suspended, kernel_pid) & bit_of(kernel_pid)) != 0;
}

void Programs::set_queue_head(std::uint32_t kernel_pid, ClientHandle client, std::uint64_t head) const {
  const wl_client key{static_cast<std::uint64_t>(client), kernel_pid};
  bpf_map_update_elem(bpf_map__fd(loaded_.skeleton->maps.queue_heads), &key, &head, BPF_ANY);
}

void Programs::set_stack_guide(std::uint32_t kernel_pid, const wl_stack_guide& guide) const {
  bpf_map_update_elem(bpf_map__fd(loaded_.skeleton->maps.stack_guides), &kernel_pid, &guide, BPF_ANY);
}

void Programs::remove_stack_guide(std::uint32_t kernel_pid) const {
  bpf_map_delete_elem(bpf_map__fd(loaded_.skeleton->maps.stack_guides), &kernel_pid);
}

void Programs::snapshot(wl_snapshot kind) const {
  if (kind == WL_SNAPSHOT_INTERIM) loaded_.skeleton->bss->promised_bytes = 0;
  loaded_.skeleton->bss->snapshot_kind = kind;
  run_iterator(loaded_.skeleton->links.snapshot_tasks);
}

void Programs::reconsider_sockets() const { loaded_.skeleton->bss->ignoring_round += 1ULL << 40U; }

// Edge-triggered, because a ring is readable for any event.
void Programs::wait(Duration timeout) const {
  if (timeout <= Duration::zero()) return;
  std::array<epoll_event, 2> woken{};
  epoll_wait(wake_ups_.get(), woken.data(), woken.size(),
             static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));
}

std::optional<Instant> Programs::drain() {
  std::optional<Instant> left_from;
  for (const Ring& ring : rings_) {
    drained_bytes_ = 0;
    if (ring_buffer__consume(ring.get()) < 0) left_from = std::min(left_from.value_or(drained_until_), drained_until_);
  }
  return left_from;
}

std::optional<Interval> Programs::take_overflow() const {
  const __u64 from = std::atomic_ref{loaded_.skeleton->bss->ring_full_from}.exchange(0);
  if (from == 0) return std::nullopt;
  return Interval{Instant{Duration{from}}, Instant{Duration{std::max(from, loaded_.skeleton->bss->ring_full_until)}}};
}

Result<> Programs::allows_hooks(Hooked where) const {
  if (!options_.uprobes) return fail("uprobes are off, by --no-uprobes. Allow them.");
  if (bpf_program__fd(program(where)) < 0)
    return fail("this kernel has no uprobes, or refused their program. See `whylag doctor`.");
  return {};
}

bpf_program* Programs::program(Hooked where) const {
  const auto& all = loaded_.skeleton->progs;
  const std::array in_order{all.on_hook_entry, all.on_hook_return, all.on_tls_entry,
                            all.on_tls_return, all.on_go_hook,     all.on_agent_write};
  return in_order.at(static_cast<std::size_t>(where));
}

std::vector<Pid> Programs::pids_in_scope() const {
  const int set = bpf_map__fd(loaded_.skeleton->maps.pid_scope);
  std::vector<Pid> pids;
  std::uint32_t key = 0;
  for (const void* previous = nullptr; bpf_map_get_next_key(set, previous, &key) == 0; previous = &key) {
    if (Pid pid{}; bpf_map_lookup_elem(set, &key, &pid) == 0) pids.push_back(pid);
  }
  return pids;
}

bool Programs::has_pids_in_scope() const {
  std::uint32_t key = 0;
  return bpf_map_get_next_key(bpf_map__fd(loaded_.skeleton->maps.pid_scope), nullptr, &key) == 0;
}

// The kernel skips a program that is already running on the same CPU, and counts that itself. A skipped socket
// event is not counted: most are of processes out of scope, and a gap in a Kafka stream is a decode error.
std::uint64_t Programs::lost_events() const {
  std::uint64_t lost = loaded_.skeleton->bss->lost_events;
  for (const bpf_program* program : {loaded_.skeleton->progs.on_switch, loaded_.skeleton->progs.on_waking}) {
    bpf_prog_info info{};
    std::uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0) lost += info.recursion_misses;
  }
  return lost;
}

}  // namespace whylag::probe
