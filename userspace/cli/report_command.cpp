#include <algorithm>

#include "cli/command.h"
#include "cli/commands.h"
#include "cli/delivery.h"
#include "cli/privileges.h"
#include "cli/terminal.h"
#include "whylag/units.h"

namespace whylag::cli {
namespace {

constexpr Duration kCollectEvery = std::chrono::milliseconds{200};

Report watch_for_duration(session::Watch& watch, const ReportOptions& options) {
  const Instant end = watch.probe().window_start().monotonic + options.duration;
  const bool ends_with_its_processes = !options.cgroup && (!options.pids.empty() || !options.command.empty());
  ProgressLine progress;
  for (Instant now = probe::now(); now < end && !session::is_interrupted(); now = probe::now()) {
    progress.show(fmt::format("{}s left, {} found. Ctrl-C reports now.",
                              std::chrono::ceil<std::chrono::seconds>(end - now).count(),
                              show_count(watch.consumer_count(), "consumer")));
    watch.collect(std::min(kCollectEvery, end - now));
    if (ends_with_its_processes && watch.probe().pids_in_scope().empty()) break;
  }
  watch.finish();
  return watch.close();
}

}  // namespace

ExitStatus run_report(const ReportOptions& options, const std::function<void()>& on_watching) {
  auto destination = Destination::for_report(options.output);
  if (!destination) return complain(destination.error(), ExitStatus::bad_usage);
  auto capture = Destination::for_capture(options.record);
  if (!capture) return complain(capture.error(), ExitStatus::bad_usage);
  if (capture->is_same_file(*destination))
    return complain({"--record and --output name the same file. Give each its own."}, ExitStatus::bad_usage);
  std::unique_ptr<Command> command;
  if (!options.command.empty()) {
    auto prepared = Command::prepare(options.command);
    if (!prepared) return complain(prepared.error(), ExitStatus::could_not_observe);
    command = std::move(*prepared);
  }
  // After the command is forked, which needs its own privileges and a process with one thread.
  drop_privileges(options);
  const auto watch = session::Watch::start(options, command ? std::optional{command->pid()} : std::nullopt);
  if (!watch) return complain(watch.error());
  if (const auto released = command ? command->release() : Result<>{}; !released) {
    return complain(released.error(), ExitStatus::could_not_observe);
  }

  if (options.record) (*watch)->record_to(capture->begin_capture());
  say(fmt::format("watching {} for {}", describe_scope(options), show(options.duration)));
  on_watching();
  ExitStatus status = deliver(watch_for_duration(**watch, options), options, *destination,
                              describe_scope(options) + ". Check the scope, or watch for longer with --duration.");
  if (const auto recorded = capture->end_capture((*watch)->recording_failure()); !recorded) {
    say(recorded.error().message);
    if (status == ExitStatus::reported) status = ExitStatus::could_not_observe;
  }
  if (command) Command::stop([&] { return (*watch)->probe().pids_in_scope(); });
  return status;
}

}  // namespace whylag::cli
