#include "analysis/waits/timeline.h"

#include <algorithm>
#include <utility>

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostUnsettledChanges = 2048;

}  // namespace

void Timeline::append(const Segment& segment) {
  totals_.add(segment.reason, segment.end - segment.begin, segment.count);
  if (slices_.empty()) begin_ = segment.begin;
  if (segment.end <= std::max(segment.begin, end())) return;
  if (end() < segment.begin) slices_.push_back({segment.begin, Reason::unknown});
  if (slices_.empty() || slices_.back().reason != segment.reason) slices_.push_back({{}, segment.reason});
  slices_.back().end = segment.end;
  if (slices_.size() + 2 > most_slices_) coarsen();
}

void Timeline::relabel(const std::map<Reason, Reason>& replacements) {
  if (replacements.empty()) return;
  const auto replaced = [&](Reason reason) { return replacements.contains(reason) ? replacements.at(reason) : reason; };
  for (const Tally old = std::exchange(totals_, {}); const auto& [reason, amount] : old.amounts()) {
    totals_.add(replaced(reason), amount.time, replacements.contains(reason) ? 0 : amount.count);
  }
  for (Slice& slice : slices_) slice.reason = replaced(slice.reason);
}

void Timeline::restart() {
  totals_.clear();
  layers_.clear();
}

Timeline::Slices::const_iterator Timeline::slice_after(Instant time) const {
  return std::ranges::upper_bound(slices_, time, {}, &Slice::end);
}

Instant Timeline::begin_of(Slices::const_iterator slice) const {
  return slice == slices_.begin() ? begin_ : std::prev(slice)->end;
}

Tally Timeline::between(Instant begin, Instant end) const {
  Tally tally;
  for (auto slice = slice_after(begin); slice != slices_.end() && begin_of(slice) < end; ++slice) {
    tally.add(slice->reason, std::min(slice->end, end) - std::max(begin_of(slice), begin));
  }
  return tally;
}

std::vector<Step> Timeline::steps(Interval interval, std::size_t most, const Reasons& reasons) const {
  const auto first = slice_after(interval.begin);
  auto last = slice_after(interval.end - Duration{1});
  if (last != slices_.end() && begin_of(last) < interval.end) ++last;
  const Duration grain = last - first > static_cast<std::ptrdiff_t>(most)
                             ? (interval.end - interval.begin) / static_cast<std::int64_t>(most)
                             : Duration{};
  std::vector<Step> steps;
  Instant begin = std::max(interval.begin, begin_);
  for (auto slice = first; slice < last; ++slice) {
    const Instant end = std::min(slice->end, interval.end);
    if (end - begin < grain && std::next(slice) != last) continue;
    for (CauseTime& part : reasons.list(between(begin, end))) {
      const Duration time = part.time;
      if (!steps.empty() && steps.back().what.cause == part.cause && steps.back().what.target == part.target) {
        steps.back().what.time += time;
      } else {
        steps.push_back({begin, std::move(part)});
      }
      begin += time;
    }
  }
  return steps;
}

void Timeline::lay(std::size_t layer, Instant begin, Instant end, double weight) {
  if (end <= begin) return;
  if (layer >= layers_.size()) layers_.resize(layer + 1);
  Layer& laid = layers_[layer];
  const Instant first = slices_.empty() ? end : begin_;
  if (begin < first) laid.settled.add(Reason::before_window, Span{std::min(first, end) - begin} * weight);
  begin = std::max(begin, first);
  end = std::min(end, this->end());
  if (end <= begin) return;
  laid.changes.emplace_back(begin, weight);
  laid.changes.emplace_back(end, -weight);
  if (laid.changes.size() >= kMostUnsettledChanges) settle(laid);
}

Tally Timeline::layer(std::size_t layer) const {
  Layer copy = layer < layers_.size() ? layers_[layer] : Layer{};
  settle(copy);
  return copy.settled;
}

void Timeline::settle(Layer& layer) const {
  if (layer.changes.empty()) return;
  std::ranges::sort(layer.changes);
  Instant now = layer.changes.front().first;
  auto slice = slice_after(now);
  double thickness = 0;
  for (const auto& [time, change] : layer.changes) {
    while (now < time) {
      const Instant end = std::min(slice->end, time);
      if (thickness > 0) layer.settled.add(slice->reason, Span{end - now} * thickness);
      if (end == slice->end) ++slice;
      now = end;
    }
    thickness += change;
  }
  layer.changes.clear();
}

// A thread with too many different reasons to merge loses its oldest slices.
void Timeline::coarsen() {
  for (Layer& layer : layers_) settle(layer);
  const std::size_t enough = most_slices_ * 3 / 4;
  for (auto parts = std::max<std::int64_t>(static_cast<std::int64_t>(most_slices_) / 128, 4);
       parts >= 1 && slices_.size() > enough; parts /= 4) {
    merge_within(parts);
  }
  if (slices_.size() <= enough) return;
  const auto kept = slices_.end() - static_cast<std::ptrdiff_t>(std::max<std::size_t>(enough, 1));
  begin_ = begin_of(kept);
  slices_.erase(slices_.begin(), kept);
}

// No moment moves by more than that part of its age.
void Timeline::merge_within(std::int64_t parts_of_age) {
  const Instant newest = end();
  auto kept = slices_.begin();
  Tally run;
  Instant begin = begin_;
  for (auto slice = slices_.begin(); slice != slices_.end();) {
    run.clear();
    Instant reached = begin;
    do {
      run.add(slice->reason, slice->end - std::exchange(reached, slice->end));
      ++slice;
    } while (slice != slices_.end() && slice->end - begin <= (newest - slice->end) / parts_of_age);
    for (const auto& [reason, amount] : run.amounts())
      *kept++ = {begin += std::chrono::round<Duration>(amount.time), reason};
    std::prev(kept)->end = begin = reached;
  }
  slices_.erase(kept, slices_.end());
}

}  // namespace whylag::analysis
