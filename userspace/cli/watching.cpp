#include "cli/watching.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>

namespace whylag::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = 1; };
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

Duration cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

}  // namespace

Result<probe::Scope> scope_of(const ReportOptions& options) {
  probe::Scope scope{options.pids, std::nullopt, options.pids.empty() && !options.cgroup && options.command.empty()};
  for (const Pid pid : options.pids) {
    if (const auto found = probe::check_process(pid); !found) return fail(found.error());
  }
  if (!options.cgroup) return scope;
  return probe::find_cgroup(*options.cgroup).map([&](probe::Cgroup cgroup) {
    scope.cgroup = cgroup;
    return scope;
  });
}

std::string describe_scope(const ReportOptions& options) {
  std::vector<std::string> parts;
  parts.reserve(options.pids.size() + 1);
  for (const Pid pid : options.pids) parts.push_back(fmt::format("pid {}", static_cast<std::uint32_t>(pid)));
  if (options.cgroup) parts.push_back("cgroup " + *options.cgroup);
  if (!options.command.empty()) parts.push_back(options.command.front());
  return parts.empty() ? "the whole host" : fmt::format("{}", fmt::join(parts, ", "));
}

Result<std::unique_ptr<lookup::Lookups>> open_lookups(const ReportOptions& options) {
  if (!options.brokers) return nullptr;
  const auto properties =
      options.kafka_config ? lookup::read_properties(*options.kafka_config) : std::vector<lookup::Property>{};
  auto broker = properties.and_then([&](const auto& read) { return lookup::Broker::open(*options.brokers, read); });
  if (broker) return std::make_unique<lookup::Lookups>(std::move(*broker));
  return fail(fmt::format("{}: {}", options.kafka_config ? "--kafka-config " + *options.kafka_config : "--brokers",
                          broker.error().message));
}

Result<std::unique_ptr<probe::Probe>> start_probe(const probe::Scope& scope, const ReportOptions& options) {
  catch_interrupts();
  raise_descriptor_limit();
  return probe::Probe::start(
      {scope, options.uprobes, options.payload, options.tls, options.jvm_attach, options.thresholds.slow},
      is_interrupted);
}

bool is_interrupted() { return interrupted != 0; }

Watch::Watch(probe::Probe& probe, const ReportOptions& options, lookup::Lookups* lookups)
    : probe_(probe),
      options_(options),
      lookups_(lookups),
      pipeline_(options.thresholds, probe.window_start()),
      cpu_before_(cpu_time()) {}

void Watch::collect(Duration timeout) {
  pipeline_.add(probe_.collect(timeout));
  if (lookups_ != nullptr) pipeline_.add(lookups_->collect(probe::now(), [&] { return pipeline_.wanted(); }));
}

Report Watch::close(probe::Probe::Rest rest) {
  pipeline_.add(std::move(rest.observations));
  Report report = pipeline_.close(rest.end);
  report.probe.lost_events = probe_.lost_events();
  report.probe.cpu = cpu_time() - cpu_before_;
  if (lookups_ != nullptr && lookups_->failure()) {
    const Note note{"lookup_failed",
                    fmt::format("The look-up at --brokers failed: {}. Check the address and --kafka-config.",
                                lookups_->failure()->message)};
    for (ConsumerReport& consumer : report.consumers) consumer.notes.push_back(note);
  }
  if (options_.group)
    std::erase_if(report.consumers, [&](const ConsumerReport& each) { return each.group != options_.group; });
  return report;
}

}  // namespace whylag::cli
