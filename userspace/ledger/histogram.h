#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "whylag/basics.h"

namespace whylag::ledger {

// Percentiles to within half a percent, in memory that does not grow with the count.
class Histogram {
 public:
  void add(Duration value) {
    ++counts_[std::lround(std::log(static_cast<double>(std::max(value, Duration{1}).count())) / kLogStep)];
    ++count_;
    max_ = std::max(max_, value);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Duration max() const { return max_; }

  // By nearest rank.
  [[nodiscard]] Duration percentile(std::uint64_t percent) const {
    const std::uint64_t rank = (count_ * percent + 99) / 100;
    std::uint64_t seen = 0;
    for (const auto& [bucket, count] : counts_) {
      seen += count;
      if (seen >= rank && seen < count_)
        return Duration{std::llround(std::exp(static_cast<double>(bucket) * kLogStep))};
    }
    return max_;
  }

 private:
  static constexpr double kLogStep = 0.005;

  std::map<long, std::uint64_t> counts_;
  std::uint64_t count_ = 0;
  Duration max_{};
};

}  // namespace whylag::ledger
