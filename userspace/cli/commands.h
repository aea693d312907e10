#pragma once

#include <functional>

#include "cli/options.h"

namespace whylag::cli {

// `on_watching` is called once events are being collected.
ExitStatus run_report(
    const ReportOptions& options, const std::function<void()>& on_watching = [] {});
ExitStatus run_replay(const ReplayOptions& options);
ExitStatus run_demo(DemoOptions options);
ExitStatus run_doctor();
ExitStatus run_top(const TopOptions& top);
ExitStatus run_serve(const ServeOptions& options);
ExitStatus run_fleet(FleetOptions options);
ExitStatus run_compare(const CompareOptions& options);

}  // namespace whylag::cli
