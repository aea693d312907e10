#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "whylag/basics.h"

namespace whylag {

// Percentiles to within half a step, in memory that does not grow with the count.
template <int kPercentAStep>
class SteppedHistogram {
 public:
  void add(Duration value, std::uint64_t count = 1) {
    const auto nanoseconds = static_cast<double>(std::max(value, Duration{1}).count());
    at(static_cast<std::size_t>(std::lround(std::log(nanoseconds) / kLogStep))) += count;
    count_ += count;
    max_ = std::max(max_, value);
  }

  void add(const SteppedHistogram& other) {
    if (other.counts_.empty()) return;
    at(other.first_);
    at(other.first_ + other.counts_.size() - 1);
    for (std::size_t i = 0; i < other.counts_.size(); ++i) counts_[other.first_ - first_ + i] += other.counts_[i];
    count_ += other.count_;
    max_ = std::max(max_, other.max_);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Duration max() const { return max_; }

  // The smallest has rank 1.
  [[nodiscard]] Duration at_rank(std::uint64_t rank) const {
    std::uint64_t seen = 0;
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      seen += counts_[i];
      if (seen < rank) continue;
      const Duration middle{std::llround(std::exp(static_cast<double>(first_ + i) * kLogStep))};
      return rank == count_ ? max_ : std::min(middle, max_);
    }
    return max_;
  }

 private:
  static constexpr double kLogStep = kPercentAStep / 100.0;

  std::uint64_t& at(std::size_t bucket) {
    if (counts_.empty()) first_ = bucket;
    if (bucket < first_) counts_.insert(counts_.begin(), std::exchange(first_, bucket) - bucket, 0);
    if (bucket - first_ >= counts_.size()) counts_.resize(bucket - first_ + 1);
    return counts_[bucket - first_];
  }

  std::vector<std::uint64_t> counts_;
  std::size_t first_ = 0;
  std::uint64_t count_ = 0;
  Duration max_{};
};

using Histogram = SteppedHistogram<1>;

// A Prometheus histogram. The counts are not cumulative, and the last is of what exceeds every bound.
struct Buckets {
  static constexpr std::array kBounds{.001, .005, .025, .1, .25, .5, .75, 1., 2.5, 10., 60., 300., 1800.};

  void add(Duration value, std::uint64_t count = 1) {
    counts.at(static_cast<std::size_t>(std::ranges::lower_bound(kBounds, to_seconds(value)) - kBounds.begin())) +=
        count;
    seconds += to_seconds(value) * static_cast<double>(count);
  }

  Buckets& operator+=(const Buckets& other) {
    for (std::size_t i = 0; i < counts.size(); ++i) counts.at(i) += other.counts.at(i);
    seconds += other.seconds;
    return *this;
  }

  std::array<std::uint64_t, kBounds.size() + 1> counts{};
  double seconds = 0;
};

}  // namespace whylag
