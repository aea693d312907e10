// What `report` and `top` share.
#pragma once

#include "cli/options.h"
#include "cli/pipeline.h"
#include "lookup/lookups.h"
#include "probe/probe.h"

namespace whylag::cli {

inline constexpr Duration kCollectEvery = std::chrono::milliseconds{50};

Result<probe::Scope> scope_of(const ReportOptions& options);
std::string describe_scope(const ReportOptions& options);
// Null without --brokers.
Result<std::unique_ptr<lookup::Lookups>> open_lookups(const ReportOptions& options);

// From here on SIGINT and SIGTERM only set `is_interrupted`. A second one ends the program at once.
Result<std::unique_ptr<probe::Probe>> start_probe(const probe::Scope& scope, const ReportOptions& options);
bool is_interrupted();

// One window of a running probe.
class Watch {
 public:
  Watch(probe::Probe& probe, const ReportOptions& options, lookup::Lookups* lookups);

  // Waits for at most `timeout`.
  void collect(Duration timeout);
  [[nodiscard]] std::size_t consumer_count() const { return pipeline_.consumer_count(); }
  void restart(Instant now) { pipeline_.restart(now); }
  Report close(probe::Probe::Rest rest);

 private:
  probe::Probe& probe_;
  const ReportOptions& options_;
  lookup::Lookups* lookups_;
  Pipeline pipeline_;
  Duration cpu_before_;
};

}  // namespace whylag::cli
