#include <fcntl.h>

#include <cerrno>

#include "cli/commands.h"
#include "cli/delivery.h"
#include "cli/terminal.h"
#include "session/replay.h"
#include "whylag/units.h"

namespace whylag::cli {

ExitStatus run_replay(const ReplayOptions& options) {
  const auto refuse = [&](const std::string& why) {
    return complain({fmt::format("cannot replay '{}': {}", options.capture, why)}, ExitStatus::bad_usage);
  };
  Descriptor capture{open(options.capture.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)};
  if (!capture) return refuse(describe_errno(errno) + ".");
  auto destination = Destination::for_report(options.report.output);
  if (!destination) return complain(destination.error(), ExitStatus::bad_usage);
  if (destination->is_same_file(capture)) return refuse("--output would overwrite it. Give another file.");

  const auto replayed = session::replay(std::move(capture), options.report);
  if (!replayed) return refuse(replayed.error().message);
  if (replayed->was_cut_off) {
    say(fmt::format("'{}' was cut off after {}. The report ends there.", options.capture,
                    show(replayed->report.length)));
  }
  return deliver(replayed->report, options.report, *destination, fmt::format("'{}'.", options.capture));
}

}  // namespace whylag::cli
