#include "analysis/partitions/end_offsets.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostEndSamples = 128;

}  // namespace

void EndOffsets::add(Offset end, Interval when) {
  if (end < latest()) *this = {};
  if (end == latest()) {
    samples_.back().last_true = std::max(samples_.back().last_true, when.begin);
  } else {
    // Every other sample goes, which only widens the bounds.
    if (samples_.size() >= kMostEndSamples)
      std::erase_if(samples_, [this](const Sample& sample) { return (&sample - samples_.data()) % 2 == 1; });
    samples_.push_back({end, when.end, when.begin});
  }
  seen_at_ = when.end;
  if (!rate_start_) rate_start_ = {end, when.end};
}

std::vector<EndOffsets::Sample>::const_iterator EndOffsets::first_beyond(Offset offset) const {
  return std::ranges::upper_bound(samples_, offset, {}, &Sample::end);
}

void EndOffsets::release_before(Offset offset) {
  if (const auto beyond = first_beyond(offset); beyond != samples_.begin())
    samples_.erase(samples_.begin(), std::prev(beyond));
}

void EndOffsets::shift_rate_window() {
  if (next_rate_start_) rate_start_ = next_rate_start_;
  if (seen_at_) next_rate_start_ = {*latest(), *seen_at_};
}

std::optional<Offset> EndOffsets::latest() const {
  return samples_.empty() ? std::nullopt : std::optional{samples_.back().end};
}

std::optional<Instant> EndOffsets::absent_at(Offset offset) const {
  const auto beyond = first_beyond(offset);
  return beyond == samples_.begin() ? std::nullopt : std::optional{std::prev(beyond)->last_true};
}

std::optional<Instant> EndOffsets::present_at(Offset offset) const {
  const auto beyond = first_beyond(offset);
  return beyond == samples_.end() ? std::nullopt : std::optional{beyond->first_seen};
}

std::optional<double> EndOffsets::offsets_per_second() const {
  if (!seen_at_ || *seen_at_ - rate_start_->first_seen < kShortestRateSpan) return std::nullopt;
  return static_cast<double>(*latest() - rate_start_->end) / to_seconds(*seen_at_ - rate_start_->first_seen);
}

bool EndOffsets::is_rate_current(Instant now) const {
  return offsets_per_second() && *seen_at_ - rate_start_->first_seen >= (now - rate_start_->first_seen) / 2;
}

}  // namespace whylag::analysis
