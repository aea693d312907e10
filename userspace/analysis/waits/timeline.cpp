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

Tally Timeline::between(Interval time) const {
  Tally tally;
  for (auto slice = slice_after(time.begin); slice != slices_.end() && begin_of(slice) < time.end; ++slice)
    tally.add(slice->reason, std::min(slice->end, time.end) - std::max(begin_of(slice), time.begin));
  return tally;
}

std::vector<Step> Timeline::steps(Interval time, std::size_t most, const Reasons& reasons) const {
  const auto first = slice_after(time.begin);
  auto last = slice_after(time.end - Duration{1});
  if (last != slices_.end() && begin_of(last) < time.end) ++last;
  const auto parts = static_cast<std::int64_t>(most);
  const Duration grain = last - first > parts ? time.length() / parts : Duration{};
  std::vector<Step> steps;
  Instant begin = std::max(time.begin, begin_);
  for (auto slice = first; slice < last; ++slice) {
    const Instant end = std::min(slice->end, time.end);
    if (end - begin < grain && std::next(slice) != last) continue;
    for (const CauseTime& part : reasons.list(between({begin, end}))) {
      if (steps.empty() || steps.back().what.cause != part.cause || steps.back().what.target != part.target)
        steps.push_back({begin, {part.cause, part.target, part.kind}});
      steps.back().what.time += part.time;
      begin += part.time;
    }
  }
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

// A thread with too many different reasons to merge loses its oldest slices.
void Timeline::coarsen() {
  settle();
  const std::size_t enough = most_slices_ * 3 / 4;
  for (auto parts = std::max<std::int64_t>(static_cast<std::int64_t>(most_slices_) / 128, 4);
       parts >= 1 && slices_.size() > enough; parts /= 4)
    merge_within(parts);
  if (slices_.size() <= enough) return;
  const auto kept = slices_.end() - static_cast<std::ptrdiff_t>(std::max<std::size_t>(enough, 1));
  begin_ = begin_of(kept);
  slices_.erase(slices_.begin(), kept);
}

// No moment moves by more than that part of its age.
void Timeline::merge_within(std::int64_t parts_of_age) {
  const Instant newest = end();
  auto kept = slices_.begin();
  Instant begin = begin_;
  for (auto slice = slices_.begin(); slice != slices_.end();) {
    Tally run;
    Instant reached = begin;
    do {
      run.add(slice->reason, slice->end - std::exchange(reached, slice->end));
      ++slice;
    } while (slice != slices_.end() && slice->end - begin <= (newest - slice->end) / parts_of_age);
    for (const auto& each : run.amounts()) *kept++ = {begin += std::chrono::round<Duration>(each.time), each.reason};
    std::prev(kept)->end = begin = reached;
  }
  slices_.erase(kept, slices_.end());
}

}  // namespace whylag::analysis
