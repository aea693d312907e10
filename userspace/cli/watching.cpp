#include "cli/watching.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>

#include "cli/usage.h"
#include "diagnosis/diagnosis.h"

namespace whylag::cli {
namespace {

constexpr Duration kBetweenPodSearches = std::chrono::seconds{1};
constexpr Duration kBetweenMemoryChecks = std::chrono::milliseconds{100};
constexpr Duration kSmallestClockStep = std::chrono::milliseconds{50};

std::atomic<bool> interrupted = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Each hooked process takes a descriptor for each breakpoint on older kernels.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Null without --brokers.
Result<std::unique_ptr<lookup::Lookups>> open_lookups(const ReportOptions& options) {
  if (!options.brokers) return nullptr;
  const auto properties =
      options.kafka_config ? lookup::read_properties(*options.kafka_config) : std::vector<lookup::Property>{};
  auto broker = properties.and_then([&](const auto& read) { return lookup::Broker::open(*options.brokers, read); });
  if (broker) return std::make_unique<lookup::Lookups>(std::move(*broker));
  return fail(fmt::format("{}: {}", options.kafka_config ? "--kafka-config " + *options.kafka_config : "--brokers",
                          broker.error().message));
}

}  // namespace

std::string describe_scope(const ReportOptions& options) {
  std::vector<std::string> parts;
  parts.reserve(options.pids.size() + 1);
  for (const Pid pid : options.pids) parts.push_back(fmt::format("pid {}", static_cast<std::uint32_t>(pid)));
  if (options.cgroup) parts.push_back("cgroup " + *options.cgroup);
  if (!options.command.empty()) parts.push_back(options.command.front());
  const std::string scope = parts.empty() ? "the whole host" : fmt::format("{}", fmt::join(parts, ", "));
  return options.name_space ? fmt::format("namespace {} in {}", *options.name_space, scope) : scope;
}

bool is_interrupted() { return interrupted; }

Watch::Watch(const ReportOptions& options, std::optional<Periods> periods)
    : options_(options), periods_(std::move(periods)), containers_(options.host_root.value_or("/")) {}

tl::expected<std::unique_ptr<Watch>, Failure> Watch::start(const ReportOptions& options, std::optional<Pid> command,
                                                           std::optional<Periods> periods) {
  std::unique_ptr<Watch> watch{new Watch{options, std::move(periods)}};
  if (std::error_code error; !std::filesystem::is_directory(options.host_root.value_or("/"), error)) {
    return tl::unexpected{
        Failure{{fmt::format("--host-root: '{}' is not a directory.", *options.host_root)}, ExitStatus::bad_usage}};
  }
  const auto scope = watch->find_scope(command);
  if (!scope) return tl::unexpected{Failure{scope.error()}};
  auto lookups = open_lookups(options);
  if (!lookups) return tl::unexpected{Failure{lookups.error(), ExitStatus::bad_usage}};
  watch->lookups_ = std::move(*lookups);

  catch_interrupts();
  raise_descriptor_limit();
  probe::Options asked{*scope,        options.uprobes,    options.payload,
                       options.tls,   options.jvm_attach, options.thresholds.slow,
                       options.budget};
  if (watch->periods_) asked.snapshot_every = watch->periods_->length;
  auto probe = probe::Probe::start(asked, is_interrupted);
  if (!probe) return tl::unexpected{Failure{probe.error()}};
  watch->probe_ = std::move(*probe);

  const Clocks start = watch->probe_->window_start();
  const Pipeline::PeriodSink end_period = [self = watch.get()](Report period) {
    self->complete(period);
    self->periods_->on_end(period);
    self->periods_->history.add(std::move(period));
  };
  watch->pipeline_.emplace(options.thresholds, options.budget, start, watch->periods_ ? end_period : nullptr);
  watch->wall_ahead_ = start.wall.time_since_epoch() - start.monotonic.time_since_epoch();
  release_free_memory();
  watch->health_before_.cpu = cpu_time();
  return watch;
}

Result<probe::Scope> Watch::find_scope(std::optional<Pid> command) {
  probe::Scope scope{options_.pids, std::nullopt, options_.pids.empty() && !options_.cgroup && !command};
  for (const Pid pid : options_.pids) {
    if (const auto found = probe::check_process(pid); !found) return fail(found.error());
  }
  if (command) scope.pids.push_back(*command);
  if (options_.cgroup) {
    const auto cgroup = probe::find_cgroup(*options_.cgroup);
    if (!cgroup) return fail(cgroup.error());
    scope.cgroup = *cgroup;
  }
  if (!options_.name_space) return scope;
  for (const auto& directory : containers_.hierarchies()) {
    if (const auto top = probe::find_cgroup(directory))
      scope.pod_hierarchy = std::max(scope.pod_hierarchy.value_or(0), top->hierarchy);
  }
  if (!scope.pod_hierarchy) return fail("--namespace needs the host's /sys/fs/cgroup. Mount it under --host-root.");
  scope.pods = find_pods();
  return scope;
}

std::set<probe::Cgroup> Watch::find_pods() {
  std::set<probe::Cgroup> pods;
  for (const auto& directory : containers_.pods_in(*options_.name_space)) {
    if (const auto pod = probe::find_cgroup(directory)) pods.insert(*pod);
  }
  return pods;
}

void Watch::collect(Duration timeout) {
  probe_->read(timeout);
  follow_clock();
  probe_->deliver([this](Observation&& observation) { add(std::move(observation)); });
  const Instant now = probe::now();
  if (lookups_) {
    for (Observation& answer : lookups_->collect(now, [&] { return pipeline_->wanted(); })) add(std::move(answer));
  }
  if (options_.name_space && now >= next_pod_search_) {
    next_pod_search_ = now + kBetweenPodSearches;
    probe_->set_pods(find_pods());
  }
  if (now >= next_memory_check_) {
    next_memory_check_ = now + kBetweenMemoryChecks;
    limit_memory();
  }
}

void Watch::add(Observation&& observation) {
  if (auto* found = std::get_if<ProcessFound>(&observation.what)) found->place = containers_.place_of(observation.pid);
  pipeline_->add(std::move(observation));
}

void Watch::follow_clock() {
  const Instant before = probe::now();
  const Duration ahead = std::chrono::system_clock::now().time_since_epoch() - before.time_since_epoch();
  const bool was_preempted = probe::now() - before > kSmallestClockStep / 10;
  if (was_preempted || std::chrono::abs(ahead - wall_ahead_) < kSmallestClockStep) return;
  pipeline_->step_clock(before, ahead - std::exchange(wall_ahead_, ahead));
}

std::uint64_t Watch::memory() const { return own_memory() + probe_->kernel_memory(); }

// The margin is for what comes between two checks.
void Watch::limit_memory() {
  const auto is_tight = [this] { return memory() > options_.max_memory / 5 * 4; };
  while (is_tight()) {
    release_free_memory();
    if (!is_tight()) return;
    if (!probe_->shed() && !(periods_ && periods_->history.shed())) {
      if (!pipeline_->shed(probe::now())) return;
      has_shed_evidence_ = true;
    }
    ++sheddings_;
  }
}

void Watch::complete(Report& report) {
  const ProbeHealth before = std::exchange(health_before_, {.lost_events = probe_->lost_events(), .cpu = cpu_time()});
  report.probe.lost_events = health_before_.lost_events - before.lost_events;
  report.probe.cpu = health_before_.cpu - before.cpu;
  std::vector<Note>& notes = report.probe.notes;
  if (lookups_ && lookups_->failure()) {
    notes.push_back(
        {"lookup_failed", fmt::format("The look-up at --brokers failed: {}. Check the address and --kafka-config.",
                                      lookups_->failure()->message)});
  }
  for (const probe::Feature& feature : probe_->features()) {
    if (!feature.failure.empty())
      notes.push_back({"feature_missing", fmt::format("{} See `whylag doctor`.", feature.failure)});
  }
  if (std::exchange(has_shed_evidence_, false)) {
    notes.push_back({"memory_limit",
                     "Some of what was seen was dropped to stay within --max-memory. Raise it, or narrow the scope."});
  }
  if (options_.group)
    std::erase_if(report.consumers, [&](const ConsumerReport& each) { return each.group != options_.group; });
}

Report Watch::close() {
  const Instant end = probe_->finish();
  follow_clock();
  probe_->deliver([this](Observation&& observation) { add(std::move(observation)); });
  Report report = pipeline_->close(end);
  complete(report);
  diagnosis::diagnose(report, options_.thresholds);
  return report;
}

}  // namespace whylag::cli
