#pragma once

#include <atomic>
#include <mutex>

#include "cli/options.h"
#include "output/metrics.h"
#include "session/history.h"

namespace whylag::cli {

// What the daemon's listeners answer. The collecting thread updates it, and theirs read it.
class Routes {
 public:
  Routes(const ServeOptions& options, const session::History& history)
      : options_(options), history_(history), counters_(options.max_series) {}

  void add(const Report& period, output::DaemonStatus status);
  void set_status(output::DaemonStatus status);
  void on_collected(Instant now) { collected_at_ = now; }

  http::Response for_scrapers(const http::Request& request);
  http::Response for_people(const http::Request& request);

 private:
  [[nodiscard]] std::vector<ConsumerReport> recent_verdicts() const;
  [[nodiscard]] http::Response metrics();

  const ServeOptions& options_;
  const session::History& history_;
  std::atomic<Instant> collected_at_{};
  // Answers are made one at a time, so that many requests take no more memory than one.
  std::mutex scraping_;
  std::mutex reporting_;

  std::mutex mutex_;
  output::Counters counters_;
  output::DaemonStatus status_;
};

}  // namespace whylag::cli
