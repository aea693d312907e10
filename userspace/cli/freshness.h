#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "whylag/report.h"

namespace whylag::cli {

// How far the daemon's answers are behind. It is logged from a thread of its own, as the collecting one may be held up.
class Freshness {
 public:
  explicit Freshness(Duration period);

  void on_collected(Instant now) { collected_at_ = now; }
  void on_period(Instant end) { period_due_at_ = end + period_; }

  [[nodiscard]] bool has_started() const { return collected_at_.load() != Instant{}; }
  [[nodiscard]] Duration since_collection() const;
  [[nodiscard]] Duration age() const;
  [[nodiscard]] bool is_stale() const;
  // What was healthy a while ago may not be now.
  void cast_doubt(Report& report) const;
  void cast_doubt(std::vector<ConsumerReport>& consumers) const;

 private:
  void log_changes(const std::stop_token& stop) const;

  Duration period_;
  std::atomic<Instant> collected_at_{};
  std::atomic<Instant> period_due_at_{};
  std::jthread watchdog_;
};

}  // namespace whylag::cli
