#pragma once

#include <set>

#include "session/watch.h"

namespace whylag::cli {

// Logs each thing that changes, once.
class DaemonLog {
 public:
  explicit DaemonLog(const Thresholds& thresholds) : thresholds_(thresholds) {}

  void on_period(const Report& period);
  void on_collected(const session::Watch& watch);

 private:
  void log_consumers(const Report& period);
  void log_unused_budgets(const Report& period);
  // At most once a minute for each message.
  void warn(const std::string& message);

  const Thresholds& thresholds_;
  std::set<std::pair<Pid, std::optional<std::string>>> running_;
  std::map<std::string, Instant> warned_at_;
  std::optional<Instant> check_budgets_at_;
  bool do_lookups_fail_ = false;
  std::string emptiness_;
  std::uint64_t sheddings_ = 0;
};

}  // namespace whylag::cli
