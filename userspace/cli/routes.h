#pragma once

#include <mutex>

#include "cli/freshness.h"
#include "cli/options.h"
#include "output/metrics.h"
#include "session/history.h"
#include "session/public_paths.h"

namespace whylag::cli {

// What the daemon's listeners answer. The collecting thread updates it, and theirs read it.
class Routes {
 public:
  Routes(const ServeOptions& options, const session::History& history, const Freshness& freshness);

  void add(const Report& period);
  void set_status(output::DaemonStatus status, Obstacle why_blind);

  http::Response for_scrapers(const http::Request& request);
  http::Response for_people(const http::Request& request);

 private:
  [[nodiscard]] std::vector<ConsumerReport> recent_verdicts() const;
  [[nodiscard]] http::Response metrics();
  [[nodiscard]] http::Response readiness();
  [[nodiscard]] bool may_read_reports(const http::Request& request) const;

  const ServeOptions& options_;
  const session::History& history_;
  const Freshness& freshness_;
  session::PublicPaths public_paths_;
  // Answers are made one at a time, so that many requests take no more memory than one.
  std::mutex scraping_;
  std::mutex reporting_;

  std::mutex mutex_;
  output::Counters counters_;
  output::DaemonStatus status_;
  Obstacle why_blind_;
};

}  // namespace whylag::cli
