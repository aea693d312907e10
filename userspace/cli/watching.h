// What `report`, `top` and `serve` share.
#pragma once

#include <memory>

#include "cli/options.h"
#include "cli/pipeline.h"
#include "ledger/history.h"
#include "lookup/lookups.h"
#include "metadata/containers.h"
#include "probe/probe.h"

namespace whylag::cli {

struct Failure {
  Error error;
  ExitStatus status = ExitStatus::could_not_observe;
};

std::string describe_scope(const ReportOptions& options);
// Once a watch is starting, SIGINT and SIGTERM only set this. A second one ends the program at once.
bool is_interrupted();

// For a watch that goes on for good.
struct Periods {
  Duration length{};
  ledger::History& history;
  // Sees each period before the history cuts it down.
  std::function<void(const Report&)> on_end = [](const Report&) {};
};

// A running probe, and all that its observations go through.
class Watch {
 public:
  // `command` is the user's, which has been forked. Privileges have been dropped.
  static tl::expected<std::unique_ptr<Watch>, Failure> start(const ReportOptions& options, std::optional<Pid> command,
                                                             std::optional<Periods> periods = std::nullopt);

  // Waits for at most `timeout`.
  void collect(Duration timeout);
  // With its verdicts. Only for a watch with no periods.
  Report close();

  [[nodiscard]] const probe::Probe& probe() const { return *probe_; }
  [[nodiscard]] std::size_t consumer_count() const { return pipeline_->consumer_count(); }
  [[nodiscard]] std::uint64_t sheddings() const { return sheddings_; }
  [[nodiscard]] std::uint64_t memory() const;

 private:
  Watch(const ReportOptions& options, std::optional<Periods> periods);

  Result<probe::Scope> find_scope(std::optional<Pid> command);
  std::set<probe::Cgroup> find_pods();
  void add(Observation&& observation);
  void follow_clock();
  void limit_memory();
  void complete(Report& report);

  const ReportOptions& options_;
  std::optional<Periods> periods_;
  metadata::Containers containers_;
  std::unique_ptr<lookup::Lookups> lookups_;
  std::unique_ptr<probe::Probe> probe_;
  std::optional<Pipeline> pipeline_;
  ProbeHealth health_before_;
  Duration wall_ahead_{};
  Instant next_pod_search_;
  Instant next_memory_check_;
  std::uint64_t sheddings_ = 0;
  bool has_shed_evidence_ = false;
};

}  // namespace whylag::cli
