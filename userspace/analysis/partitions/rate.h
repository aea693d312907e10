#pragma once

#include "analysis/time_limits.h"

namespace whylag::analysis {

// How fast a count of offsets has risen, over one to two kRecentPast. All rates move on at the same instants.
class Rate {
 public:
  void add(Instant time, Offset count) {
    const Sample sample{time, count};
    if (!start_) start_ = next_start_ = last_ = sample;
    if (time.time_since_epoch() / kRecentPast > last_.time.time_since_epoch() / kRecentPast)
      start_ = std::exchange(next_start_, last_);
    last_ = sample;
  }

  [[nodiscard]] Interval time() const { return {start_.value_or(last_).time, last_.time}; }
  [[nodiscard]] std::optional<double> per_second(Duration shortest) const {
    if (time().length() < shortest) return std::nullopt;
    return static_cast<double>(last_.count - start_->count) / to_seconds(time().length());
  }

 private:
  struct Sample {
    Instant time;
    Offset count = 0;
  };

  std::optional<Sample> start_;
  Sample next_start_;
  Sample last_;
};

}  // namespace whylag::analysis
