#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/terminal.h"
#include "demo/demo.h"
#include "probe/host.h"

namespace whylag::cli {

ExitStatus run_demo(DemoOptions options) {
  if (const auto destination = Destination::for_report(options.report.output); !destination)
    return complain(destination.error(), ExitStatus::bad_usage);
  if (const auto capture = Destination::for_capture(options.report.record); !capture)
    return complain(capture.error(), ExitStatus::bad_usage);
  if (const auto ready = probe::check_privileges().and_then(probe::find_kernel_features); !ready) {
    return complain(ready.error(), ExitStatus::could_not_observe);
  }
  say("starting a broker, a pricing service and a consumer. Some lookups will stall, some records will load a file "
      "from disk, and a second member will join the group.");
  const auto demo = demo::Demo::start();
  if (!demo) return complain(demo.error(), ExitStatus::could_not_observe);
  options.report.pids = {(*demo)->consumer()};
  options.report.duration = demo::kLength;
  return run_report(options.report, [&] { (*demo)->begin_faults(); });
}

}  // namespace whylag::cli
