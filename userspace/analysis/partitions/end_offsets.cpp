#include "analysis/partitions/end_offsets.h"

#include "analysis/bounds.h"

namespace whylag::analysis {

void EndOffsets::add(Offset end, Interval when) {
  if (end < latest()) *this = {};
  rate_.add(when.end, end);
  // Every other sample goes, which only widens the bounds.
  if (end != latest() && samples_.size() >= kMostEndSamples)
    std::erase_if(samples_, [this](const Sample& sample) { return (&sample - samples_.data()) % 2 == 1; });
  if (end != latest()) samples_.push_back({end, when.end, when.begin});
  samples_.back().last_true = std::max(samples_.back().last_true, when.begin);
}

void EndOffsets::release_before(Offset offset) {
  if (const auto beyond = first_beyond(offset); beyond != samples_.begin())
    samples_.erase(samples_.begin(), std::prev(beyond));
}

Instant EndOffsets::absent_at(Offset offset) const {
  const auto beyond = first_beyond(offset);
  return beyond == samples_.begin() ? Instant::min() : std::prev(beyond)->last_true;
}

std::optional<Instant> EndOffsets::present_at(Offset offset) const {
  const auto beyond = first_beyond(offset);
  return beyond == samples_.end() ? std::nullopt : std::optional{beyond->first_seen};
}

}  // namespace whylag::analysis
