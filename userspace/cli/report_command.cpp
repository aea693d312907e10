#include <algorithm>

#include "cli/command.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/privileges.h"
#include "cli/terminal.h"
#include "cli/watching.h"
#include "output/formats.h"
#include "whylag/units.h"

namespace whylag::cli {
namespace {

constexpr Duration kCollectEvery = std::chrono::milliseconds{200};

Report watch_for_duration(Watch& watch, const ReportOptions& options) {
  const Instant end = watch.probe().window_start().monotonic + options.duration;
  const bool ends_with_its_processes = !options.cgroup && (!options.pids.empty() || !options.command.empty());
  ProgressLine progress;
  for (Instant now = probe::now(); now < end && !is_interrupted(); now = probe::now()) {
    progress.show(fmt::format("{}s left, {} found. Ctrl-C reports now.",
                              std::chrono::ceil<std::chrono::seconds>(end - now).count(),
                              show_count(watch.consumer_count(), "consumer")));
    watch.collect(std::min(kCollectEvery, end - now));
    if (ends_with_its_processes && watch.probe().pids_in_scope().empty()) break;
  }
  return watch.close();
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
  std::unique_ptr<Command> command;
  if (!options.command.empty()) {
    auto prepared = Command::prepare(options.command);
    if (!prepared) return complain(prepared.error(), ExitStatus::could_not_observe);
    command = std::move(*prepared);
  }
  // After the command is forked, which needs its own privileges and a process with one thread.
  drop_privileges(options);
  const auto watch = Watch::start(options, command ? std::optional{command->pid()} : std::nullopt);
  if (!watch) return complain(watch.error().error, watch.error().status);
  if (const auto released = command ? command->release() : Result<>{}; !released) {
    return complain(released.error(), ExitStatus::could_not_observe);
  }

  say(fmt::format("watching {} for {}", describe_scope(options), show(options.duration)));
  on_watching();
  const ExitStatus status = deliver(watch_for_duration(**watch, options), options, *destination);
  if (command) Command::stop([&] { return (*watch)->probe().pids_in_scope(); });
  return status;
}

}  // namespace whylag::cli
