#pragma once

#include "analysis/partitions/rate.h"

namespace whylag::analysis {

// Where a partition's end has been, and so when each offset reached the broker.
class EndOffsets {
 public:
  // It was the end at some time within `when`.
  void add(Offset end, Interval when);
  // It had been the end at some time before then.
  void add_old(Offset end, Instant seen) { samples_.push_back({end, seen, Instant::min()}); }
  // Forgets what says nothing of this offset or later ones.
  void release_before(Offset offset);

  [[nodiscard]] std::optional<Offset> latest() const {
    return samples_.empty() ? std::nullopt : std::optional{samples_.back().end};
  }
  // The clock's zero if it is not known when any was the end.
  [[nodiscard]] Instant seen_at() const { return rate_.time().end; }
  [[nodiscard]] const Rate& rate() const { return rate_; }
  // The last time at which the broker is known not to have had the offset, and the first at which it had.
  [[nodiscard]] Instant absent_at(Offset offset) const;
  [[nodiscard]] std::optional<Instant> present_at(Offset offset) const;

 private:
  struct Sample {
    Offset end = 0;
    Instant first_seen;
    Instant last_true;
  };

  [[nodiscard]] auto first_beyond(Offset offset) const {
    return std::ranges::upper_bound(samples_, offset, {}, &Sample::end);
  }

  std::vector<Sample> samples_;  // their ends rise
  Rate rate_;
};

}  // namespace whylag::analysis
