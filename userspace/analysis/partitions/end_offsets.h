#pragma once

#include <optional>
#include <vector>

#include "whylag/basics.h"

namespace whylag::analysis {

// Where a partition's end has been, and so when each offset reached the broker.
class EndOffsets {
 public:
  // It was the end at some time within `when`.
  void add(Offset end, Interval when);
  // Forgets what says nothing of this offset or later ones.
  void release_before(Offset offset);
  void shift_rate_window();

  [[nodiscard]] std::optional<Offset> latest() const;
  [[nodiscard]] std::optional<Instant> seen_at() const { return seen_at_; }
  // The last time at which the broker is known not to have had the offset, and the first at which it had.
  [[nodiscard]] std::optional<Instant> absent_at(Offset offset) const;
  [[nodiscard]] std::optional<Instant> present_at(Offset offset) const;
  [[nodiscard]] std::optional<double> offsets_per_second() const;
  // The end was seen over most of the time since it was first seen: a full client stops fetching.
  [[nodiscard]] bool is_rate_current(Instant now) const;

 private:
  struct Sample {
    Offset end = 0;
    Instant first_seen;
    Instant last_true;
  };

  [[nodiscard]] std::vector<Sample>::const_iterator first_beyond(Offset offset) const;

  std::vector<Sample> samples_;  // their ends rise
  std::optional<Instant> seen_at_;
  std::optional<Sample> rate_start_;
  std::optional<Sample> next_rate_start_;
};

}  // namespace whylag::analysis
