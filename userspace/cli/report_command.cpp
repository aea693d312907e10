#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "cli/command.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/pipeline.h"
#include "cli/terminal.h"
#include "lookup/lookups.h"
#include "output/formats.h"
#include "probe/probe.h"
#include "whylag/units.h"

namespace whylag::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCollectEvery = 50ms;

volatile std::sig_atomic_t interrupted = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

// A second interrupt ends the program at once.
void report_early_on_interrupt() {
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

Duration cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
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

Report watch(probe::Probe& probe, const ReportOptions& options, lookup::Lookups* lookups) {
  const Instant end = probe.window_start().monotonic + options.duration;
  const bool ends_with_its_processes = !options.cgroup && (!options.pids.empty() || !options.command.empty());
  const Duration cpu_before = cpu_time();
  Pipeline pipeline{options.thresholds, probe.window_start()};
  ProgressLine progress;
  for (Instant now = probe::now(); now < end && interrupted == 0; now = probe::now()) {
    progress.show(fmt::format("{}s left, {} found. Ctrl-C reports now.",
                              std::chrono::ceil<std::chrono::seconds>(end - now).count(),
                              show_count(pipeline.consumer_count(), "consumer")));
    pipeline.add(probe.collect(std::min(kCollectEvery, end - now)));
    if (lookups != nullptr) pipeline.add(lookups->collect(now, [&] { return pipeline.wanted(); }));
    if (ends_with_its_processes && probe.pids_in_scope().empty()) break;
  }

  probe::Probe::Rest rest = probe.finish();
  pipeline.add(std::move(rest.observations));
  Report report = pipeline.close(rest.end);
  report.probe.lost_events = probe.lost_events();
  report.probe.cpu = cpu_time() - cpu_before;
  if (lookups != nullptr && lookups->failure()) {
    const Note note{"lookup_failed",
                    fmt::format("The look-up at --brokers failed: {}. Check the address and --kafka-config.",
                                lookups->failure()->message)};
    for (ConsumerReport& consumer : report.consumers) consumer.notes.push_back(note);
  }
  if (options.group)
    std::erase_if(report.consumers, [&](const ConsumerReport& each) { return each.group != options.group; });
  return report;
}

ExitStatus deliver(const Report& report, const ReportOptions& options, Destination& destination) {
  const auto written =
      destination.write(options.format == Format::json ? output::to_json(report) : output::to_text(report));
  if (!written) return complain(written.error(), ExitStatus::could_not_observe);
  if (report.consumers.empty()) {
    return complain({fmt::format("no consumer{} was found in {}. Check the scope, or watch for longer with --duration.",
                                 options.group ? " of group " + *options.group : "", describe_scope(options))},
                    ExitStatus::no_consumer);
  }
  const auto fails = [&](const ConsumerReport& consumer) { return options.fail_on.contains(consumer.verdict.state); };
  return std::ranges::any_of(report.consumers, fails) ? ExitStatus::failed_on_state : ExitStatus::reported;
}

}  // namespace

ExitStatus run_report(const ReportOptions& options, const std::function<void()>& on_watching) {
  auto destination = Destination::open(options.output);
  if (!destination) return complain(destination.error(), ExitStatus::bad_usage);
  auto scope = scope_of(options);
  if (!scope) return complain(scope.error(), ExitStatus::could_not_observe);

  std::unique_ptr<Command> command;
  if (!options.command.empty()) {
    auto prepared = Command::prepare(options.command);
    if (!prepared) return complain(prepared.error(), ExitStatus::could_not_observe);
    command = std::move(*prepared);
    scope->pids.push_back(command->pid());
  }
  // After the command is forked, because it starts threads.
  const auto lookups = open_lookups(options);
  if (!lookups) return complain(lookups.error(), ExitStatus::bad_usage);
  report_early_on_interrupt();
  raise_descriptor_limit();
  const auto probe = probe::Probe::start({*scope, options.uprobes, options.payload, options.tls, options.jvm_attach},
                                         [] { return interrupted != 0; });
  if (!probe) return complain(probe.error(), ExitStatus::could_not_observe);
  if (const auto released = command ? command->release() : Result<>{}; !released) {
    return complain(released.error(), ExitStatus::could_not_observe);
  }

  say(fmt::format("watching {} for {}", describe_scope(options), show(options.duration)));
  on_watching();
  const ExitStatus status = deliver(watch(**probe, options, lookups->get()), options, *destination);
  if (command) Command::stop([&] { return (*probe)->pids_in_scope(); });
  return status;
}

}  // namespace whylag::cli
