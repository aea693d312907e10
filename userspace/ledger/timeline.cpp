#include "ledger/timeline.h"

#include <algorithm>

namespace whylag::ledger {

void Timeline::append(const Segment& segment) {
  const Span length = segment.end - segment.begin;
  totals_.add(segment.reason, length, segment.count);
  if (segment.end <= segment.begin) return;
  if (!slices_.empty() && slices_.back().end < segment.begin) {
    const Instant gap = slices_.back().end;
    slices_.push_back({gap, segment.begin, {{Reason::unknown, segment.begin - gap}}});
  }
  slices_.push_back({segment.begin, segment.end, {{segment.reason, length}}});
  if (slices_.size() > most_slices_) coarsen();
}

void Timeline::relabel(Reason from, Reason to) {
  const Span time = totals_.of(from);
  totals_.remove(from);
  totals_.add(to, time);
  for (Slice& slice : slices_) {
    for (auto& [reason, share] : slice.shares) reason = reason == from ? to : reason;
  }
}

Tally Timeline::between(Instant begin, Instant end) const {
  Tally tally;
  for (auto slice = std::ranges::upper_bound(slices_, begin, {}, &Slice::end);
       slice != slices_.end() && slice->begin < end; ++slice) {
    const double covered =
        Span{std::min(slice->end, end) - std::max(slice->begin, begin)} / (slice->end - slice->begin);
    for (const auto& [reason, time] : slice->shares) tally.add(reason, time * covered);
  }
  return tally;
}

std::vector<Step> Timeline::steps(Interval interval, std::size_t most, const Reasons& reasons) const {
  const auto first = std::ranges::upper_bound(slices_, interval.begin, {}, &Slice::end);
  const auto last = std::ranges::lower_bound(slices_, interval.end, {}, &Slice::begin);
  const Duration grain = last - first > static_cast<std::ptrdiff_t>(most)
                             ? (interval.end - interval.begin) / static_cast<std::int64_t>(most)
                             : Duration{};
  std::vector<Step> steps;
  Instant begin = first < last ? std::max(interval.begin, first->begin) : interval.end;
  for (auto slice = first; slice < last; ++slice) {
    const Instant end = std::min(slice->end, interval.end);
    if (end - begin < grain && std::next(slice) != last) continue;
    for (CauseTime& part : reasons.list(between(begin, end))) {
      const Duration time = std::min(part.time, end - begin);
      part.time = time;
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

void Timeline::restart() {
  totals_ = {};
  settled_ = {};
  for (Slice& slice : slices_) slice.own_weight = slice.step = {};
}

void Timeline::lay(std::size_t layer, Instant begin, Instant end) {
  if (end <= begin) return;
  const Instant first = slices_.empty() ? end : slices_.front().begin;
  if (begin < first) settled_.at(layer).add(Reason::before_window, std::min(first, end) - begin);
  if (end <= first) return;
  add_step(layer, std::max(begin, first), +1);
  add_step(layer, end, -1);
}

void Timeline::add_step(std::size_t layer, Instant time, double height) {
  time = std::min(time, slices_.back().end);
  Slice& slice = *std::ranges::lower_bound(slices_, time, {}, &Slice::end);
  slice.own_weight.at(layer) += height * (Span{slice.end - time} / (slice.end - slice.begin));
  slice.step.at(layer) += height;
}

std::array<Tally, Timeline::kLayers> Timeline::layers() const {
  std::array<Tally, kLayers> layers = settled_;
  for (std::size_t layer = 0; layer < kLayers; ++layer) {
    double level = 0;
    for (const Slice& slice : slices_) {
      if (const double weight = level + slice.own_weight.at(layer); weight > 0) {
        for (const auto& [reason, time] : slice.shares) layers.at(layer).add(reason, time * weight);
      }
      level += slice.step.at(layer);
    }
  }
  return layers;
}

// Merges the older half in pairs, so that a slice's width grows with its age.
void Timeline::coarsen() {
  settled_ = layers();
  std::deque<Slice> kept;
  const std::size_t older = slices_.size() / 4 * 2;
  for (std::size_t i = 0; i < older; i += 2) {
    Tally both;
    for (const Slice* slice : {&slices_[i], &slices_[i + 1]}) {
      for (const auto& [reason, time] : slice->shares) both.add(reason, time);
    }
    kept.push_back({slices_[i].begin, slices_[i + 1].end, {}});
    for (const auto& [reason, amount] : both.amounts()) kept.back().shares.emplace_back(reason, amount.time);
  }
  for (std::size_t i = older; i < slices_.size(); ++i)
    kept.push_back({slices_[i].begin, slices_[i].end, std::move(slices_[i].shares)});
  slices_ = std::move(kept);
}

}  // namespace whylag::ledger
