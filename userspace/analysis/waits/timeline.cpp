#include "analysis/waits/timeline.h"

namespace whylag::analysis {

void Timeline::append(Interval time, Reason reason) {
  if (slices_.empty()) begin_ = time.begin;
  if (time.end <= std::max(time.begin, end())) return;
  if (end() < time.begin) slices_.push_back({time.begin, reason::unknown});
  if (slices_.empty() || slices_.back().reason != reason) slices_.push_back({{}, reason});
  slices_.back().end = time.end;
  if (slices_.size() + 2 > most_slices_) coarsen();
}

Duration Timeline::relabel(Interval time, Reason before, Reason after) {
  Duration length{};
  for (auto slice = slices_.begin() + (slice_after(time.begin) - slices_.cbegin());
       slice != slices_.end() && slice->end <= time.end; ++slice) {
    if (slice->reason != before) continue;
    slice->reason = after;
    length += slice->end - std::max(begin_of(slice), time.begin);
  }
  return length;
}

Tally Timeline::between(Interval time) const {
  Tally tally;
  for (auto slice = slice_after(time.begin); slice != slices_.end() && begin_of(slice) < time.end; ++slice)
    tally.add(slice->reason, std::min(slice->end, time.end) - std::max(begin_of(slice), time.begin));
  return tally;
}

Timeline::Slices Timeline::merged(Interval time, const std::function<Duration(Instant)>& grain) const {
  Slices merged;
  Instant begin = std::max(time.begin, begin_);
  for (auto slice = slice_after(begin); slice != slices_.end() && begin < time.end; ++slice) {
    const Instant end = std::min(slice->end, time.end);
    if (const auto next = std::next(slice);
        next != slices_.end() && end < time.end && next->end - begin <= grain(next->end))
      continue;
    for (const Tally run = between({begin, end}); const auto& [reason, spent, count] : run.amounts()) {
      if (merged.empty() || merged.back().reason != reason) merged.push_back({{}, reason});
      merged.back().end = begin += std::chrono::round<Duration>(spent);
    }
  }
  return merged;
}

std::vector<Step> Timeline::steps(Interval time, std::int64_t most, const Reasons& reasons) const {
  const Duration grain = slice_after(time.end) - slice_after(time.begin) > most ? time.length() / most : Duration{};
  std::vector<Step> steps;
  for (Instant begin = std::max(time.begin, begin_);
       const auto& [end, reason] : merged(time, [&](Instant) { return grain; }))
    steps.push_back({begin, reasons.describe(reason, end - std::exchange(begin, end))});
  return steps;
}

void Timeline::lay(Tally& tally, Interval time, Reason if_idle, double weight) {
  const Instant first = slices_.empty() ? time.end : std::clamp(begin_, time.begin, time.end);
  tally.add(reason::before_window, Span{first - time.begin} * weight);
  if (std::min(time.end, end()) <= first) return;
  auto& changes = layers_[{&tally, if_idle}];
  changes.insert(changes.end(), {{first, weight}, {std::min(time.end, end()), -weight}});
  if (changes.size() >= kMostUnsettledChanges) settle();
}

void Timeline::settle() {
  for (auto& [layer, changes] : std::exchange(layers_, {})) {
    const auto [tally, if_idle] = layer;
    std::ranges::sort(changes);
    Instant now = changes.front().first;
    auto slice = slice_after(now);
    for (double thickness = 0; const auto& [time, change] : changes) {
      while (now < time) {
        const Instant end = std::min(slice->end, time);
        tally->add(slice->reason == reason::idle ? if_idle : slice->reason,
                   Span{end - std::exchange(now, end)} * thickness);
        if (end == slice->end) ++slice;
      }
      thickness += change;
    }
  }
}

// No moment moves by more than a part of its age. With too many different reasons to merge, the oldest slices are lost.
void Timeline::coarsen() {
  settle();
  const std::size_t enough = most_slices_ * 3 / 4;
  for (auto parts = std::max<std::int64_t>(std::ssize(slices_) / 128, 4); parts >= 1 && slices_.size() > enough;
       parts /= 4)
    slices_ = merged({begin_, end()}, [&](Instant time) { return (end() - time) / parts; });
  if (slices_.size() <= enough) return;
  const auto kept = slices_.end() - static_cast<std::ptrdiff_t>(std::max<std::size_t>(enough, 1));
  begin_ = begin_of(kept);
  slices_.erase(slices_.begin(), kept);
}

}  // namespace whylag::analysis
