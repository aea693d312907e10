#include <algorithm>

#include "cli/command.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/terminal.h"
#include "cli/watching.h"
#include "output/formats.h"
#include "whylag/units.h"

namespace whylag::cli {
namespace {

Report watch_for_duration(probe::Probe& probe, const ReportOptions& options, lookup::Lookups* lookups) {
  const Instant end = probe.window_start().monotonic + options.duration;
  const bool ends_with_its_processes = !options.cgroup && (!options.pids.empty() || !options.command.empty());
  Watch watch{probe, options, lookups};
  ProgressLine progress;
  for (Instant now = probe::now(); now < end && !is_interrupted(); now = probe::now()) {
    progress.show(fmt::format("{}s left, {} found. Ctrl-C reports now.",
                              std::chrono::ceil<std::chrono::seconds>(end - now).count(),
                              show_count(watch.consumer_count(), "consumer")));
    watch.collect(std::min(kCollectEvery, end - now));
    if (ends_with_its_processes && probe.pids_in_scope().empty()) break;
  }
  return watch.close(probe.finish());
}

std::string render(const Report& report, Format format) {
  constexpr std::array kInOrder{output::to_text, output::to_json, output::to_html, output::to_trace};
  return kInOrder.at(static_cast<std::size_t>(format))(report);
}

ExitStatus deliver(const Report& report, const ReportOptions& options, Destination& destination) {
  const auto written = destination.write(render(report, options.format));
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
  const auto probe = start_probe(*scope, options);
  if (!probe) return complain(probe.error(), ExitStatus::could_not_observe);
  if (const auto released = command ? command->release() : Result<>{}; !released) {
    return complain(released.error(), ExitStatus::could_not_observe);
  }

  say(fmt::format("watching {} for {}", describe_scope(options), show(options.duration)));
  on_watching();
  const ExitStatus status = deliver(watch_for_duration(**probe, options, lookups->get()), options, *destination);
  if (command) Command::stop([&] { return (*probe)->pids_in_scope(); });
  return status;
}

}  // namespace whylag::cli
