#include "session/watch.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>
#include <bit>
#include <csignal>

#include "clients/process.h"
#include "session/scoping.h"
#include "session/usage.h"

namespace whylag::session {
namespace {

constexpr Duration kBetweenPodSearches = std::chrono::seconds{1};
constexpr Duration kBetweenScopeChecks = std::chrono::milliseconds{200};
// Each ring is kept to this part of --max-memory, which leaves it 8 MiB by default.
constexpr std::uint64_t kMemoryForEachRingByte = 24;
constexpr Duration kBetweenMemoryChecks = std::chrono::milliseconds{100};
// A tenth of the default budget. A slewed clock takes minutes to move so far.
constexpr Duration kSmallestClockStep = std::chrono::milliseconds{50};

std::atomic<bool> interrupted = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Both the kernel and the shell tell of a terminal that has gone. Under nohup, neither matters.
  action.sa_flags = 0;
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // A closed pipe or a limit on file sizes must end only what is written there.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

// Each hooked process takes a descriptor for each breakpoint on older kernels.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Null without --brokers.
Result<std::unique_ptr<lookup::Lookups>> open_lookups(const WatchOptions& options) {
  if (!options.brokers) return nullptr;
  const auto properties = options.kafka_config ? lookup::read_properties(*options.kafka_config) : lookup::Properties{};
  auto broker = properties.and_then([&](const auto& read) { return lookup::Broker::open(*options.brokers, read); });
  if (broker) return std::make_unique<lookup::Lookups>(std::move(*broker));
  return fail(fmt::format("{}: {}", options.kafka_config ? "--kafka-config " + *options.kafka_config : "--brokers",
                          broker.error().message));
}

}  // namespace

bool is_interrupted() { return interrupted; }

Watch::Watch(const WatchOptions& options, History* history)
    : options_(options),
      history_(history),
      containers_(options.host_root.value_or("/")),
      decoding_(options.budget, [this](Event&& event) { add_decoded(std::move(event)); }) {}

tl::expected<std::unique_ptr<Watch>, Failure> Watch::start(const WatchOptions& options, std::optional<Pid> command,
                                                           std::optional<Periods> periods) {
  std::unique_ptr<Watch> watch{new Watch{options, periods ? &periods->history : nullptr}};
  if (std::error_code error; !std::filesystem::is_directory(options.host_root.value_or("/"), error))
    return tl::unexpected{Failure{{fmt::format("--host-root: '{}' is not a directory.", *options.host_root)}, true}};
  const auto scope = find_scope(options, command, watch->containers_);
  if (!scope) return tl::unexpected{Failure{scope.error()}};
  auto lookups = open_lookups(options);
  if (!lookups) return tl::unexpected{Failure{lookups.error(), true}};
  watch->lookups_ = std::move(*lookups);

  catch_interrupts();
  raise_descriptor_limit();
  probe::Options asked{*scope,        options.uprobes,    options.payload,
                       options.tls,   options.jvm_attach, options.thresholds.slow,
                       options.budget};
  asked.operations = options.operations;
  asked.ring_bytes = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(std::bit_floor(options.max_memory / kMemoryForEachRingByte), asked.ring_bytes));
  if (periods) asked.snapshot_every = periods->length;
  auto probe = probe::Probe::start(asked, clients::follow_all_clients(), is_interrupted);
  if (!probe) return tl::unexpected{Failure{probe.error()}};
  watch->probe_ = std::move(*probe);

  const Clocks start = watch->probe_->window_start();
  watch->session_.emplace(options, start, std::move(periods));
  watch->wall_ahead_ = start.wall.time_since_epoch() - start.monotonic.time_since_epoch();
  release_free_memory();
  watch->cpu_at_start_ = cpu_time();
  return watch;
}

void Watch::record_to(Descriptor file) {
  recorder_.emplace(std::move(file), capture::Header{probe_->window_start(), "whylag " WHYLAG_VERSION});
  add(health());
}

void Watch::collect(Duration timeout) {
  probe_->read(timeout);
  deliver();
  const Instant now = probe::now();
  if (lookups_) {
    for (Event& answer : lookups_->collect(now, [&] { return session_->wanted(); })) probe_->add(std::move(answer));
  }
  if (now >= next_scope_check_) {
    next_scope_check_ = now + kBetweenScopeChecks;
    follow_scope();
  }
  if (options_.name_space && now >= next_pod_search_) {
    next_pod_search_ = now + kBetweenPodSearches;
    probe_->set_pods(find_pods(*options_.name_space, containers_));
  }
  if (now >= next_memory_check_) {
    next_memory_check_ = now + kBetweenMemoryChecks;
    limit_memory();
  }
}

// A service's cgroup is made again when it restarts, and the kernel then knows it by another number.
void Watch::follow_scope() {
  const bool has_cgroup =
      options_.cgroup &&
      probe::find_cgroup(*options_.cgroup).map([this](const probe::Cgroup& cgroup) { probe_->set_cgroup(cgroup); });
  const bool has_processes = (options_.pids.empty() && !options_.cgroup) || probe_->has_pids_in_scope() ||
                             (has_cgroup && probe::has_processes(*options_.cgroup));
  occupancy_ = has_processes ? Occupancy::occupied : has_cgroup ? Occupancy::empty : Occupancy::gone;
}

std::string Watch::describe_emptiness() const {
  if (occupancy_ == Occupancy::occupied) return {};
  if (!options_.cgroup)
    return "The scope is empty: every process under --pid has exited. To follow restarts, use --cgroup.";
  return fmt::format(
      "The scope is empty: the cgroup {} {}.", *options_.cgroup,
      occupancy_ == Occupancy::gone ? "is gone, and will be watched if it is made again" : "has no process");
}

void Watch::finish() {
  const Instant end = probe_->finish();
  deliver();
  add(health());
  add(capture::WindowEnded{end});
}

void Watch::deliver() {
  follow_clock();
  probe_->deliver([this](Event&& event) {
    if (auto* found = std::get_if<ProcessFound>(&event.what)) found->place = containers_.place_of(event.pid);
    decoding_.add(std::move(event));
  });
}

void Watch::add_decoded(Event&& event) {
  const bool ends_period = std::holds_alternative<SnapshotEnded>(event.what);
  if (ends_period) add(health());
  if (ends_period && history_ != nullptr) has_dropped_frames_ = false;
  add(std::move(event));
  if (ends_period && recorder_) recorder_->flush();
}

void Watch::add(capture::Entry&& entry) {
  if (recorder_) recorder_->add(entry);
  session_->add(std::move(entry));
}

// The step is told before the events that have yet to be delivered, any of which may have come after it.
void Watch::follow_clock() {
  const Instant before = probe::now();
  const Duration ahead = std::chrono::system_clock::now().time_since_epoch() - before.time_since_epoch();
  const bool was_preempted = probe::now() - before > kSmallestClockStep / 10;
  if (was_preempted || std::chrono::abs(ahead - wall_ahead_) < kSmallestClockStep) return;
  const Instant earliest = std::max(session_->latest(), probe_->window_start().monotonic);
  add(Event{.time = earliest, .what = ClockStepped{ahead - std::exchange(wall_ahead_, ahead), before}});
}

std::uint64_t Watch::memory() const { return own_memory() + probe_->kernel_memory(); }

// The margin is for what comes between two checks.
void Watch::limit_memory() {
  const auto is_tight = [this] { return memory() > options_.max_memory / 5 * 4; };
  while (is_tight()) {
    release_free_memory();
    if (!is_tight()) return;
    const std::string_view shed = probe_->shed()                            ? "Symbols"
                                  : history_ != nullptr && history_->shed() ? "The oldest periods of the history"
                                  : shed_evidence()                         ? "Records and their lag"
                                                                            : "";
    if (shed.empty()) return;
    last_shed_ = shed;
    ++sheddings_;
  }
}

bool Watch::shed_evidence() {
  const std::uint64_t before = session_->sheddings();
  if (decoding_.shed()) return has_dropped_frames_ = true;
  add(Event{.time = session_->latest(), .what = MemoryShort{}});
  return session_->sheddings() > before;
}

ProbeHealth Watch::health() const {
  ProbeHealth health{probe_->lost_events(), decoding_.errors(), cpu_time() - cpu_at_start_};
  // A report keeps the note after its consumers have exited, and the daemon does not.
  if (lookups_ && lookups_->failure() && (history_ == nullptr || consumer_count() > 0)) {
    health.notes.push_back(
        {"lookup_failed", fmt::format("The look-up at --brokers failed: {}. Check the address and --kafka-config.",
                                      lookups_->failure()->message)});
  }
  if (has_dropped_frames_)
    health.notes.push_back({"memory_limit", "Kafka's responses were dropped to stay within --max-memory. Raise it."});
  // A report whose processes exit says that of each.
  if (occupancy_ != Occupancy::occupied && (history_ != nullptr || (options_.cgroup && consumer_count() == 0)))
    health.notes.push_back({"scope_empty", describe_emptiness()});
  for (const probe::Feature& feature : probe_->features()) {
    if (!feature.failure.empty())
      health.notes.push_back({"feature_missing", fmt::format("{} See `whylag doctor`.", feature.failure)});
  }
  return health;
}

}  // namespace whylag::session
