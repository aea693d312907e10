#pragma once

#include <optional>

#include "whylag/histogram.h"

namespace whylag {

// A latency that may be known only within bounds.
struct Estimate {
  static Estimate exactly(Duration time) { return {time, time, time}; }

  // The value is within 10% or 20 ms of the truth, wherever between the bounds that lies.
  [[nodiscard]] bool is_known() const {
    const auto is_near = [this](Duration truth) {
      return std::chrono::abs(truth - value) <= std::max<Duration>(truth / 10, std::chrono::milliseconds{20});
    };
    return most && is_near(least) && is_near(*most);
  }

  bool operator==(const Estimate&) const = default;

  Duration value{};
  Duration least{};
  std::optional<Duration> most;
};

// A percentile of the records' lower bounds is a lower bound of the true percentile, and likewise for the upper.
class Latencies {
 public:
  void add(const Estimate& latency, std::uint64_t count) {
    if (latency != Estimate::exactly(latency.value)) keep_bounds();
    values_.add(latency.value, count);
    if (!bounds_) return;
    bounds_->least.add(latency.least, count);
    if (latency.most) bounds_->most.add(*latency.most, count);
  }

  // Records that were finished, and may lie anywhere among the others.
  void add_untimed(std::uint64_t count) { untimed_ += count; }

  void add(const Latencies& other) {
    if (other.bounds_) keep_bounds();
    values_.add(other.values_);
    untimed_ += other.untimed_;
    if (!bounds_) return;
    bounds_->least.add(other.least());
    bounds_->most.add(other.most());
  }

  [[nodiscard]] std::uint64_t count() const { return values_.count(); }
  [[nodiscard]] Duration max() const { return values_.max(); }

  // By nearest rank.
  [[nodiscard]] Estimate percentile(std::uint64_t percent) const {
    const auto rank_among = [percent](std::uint64_t records) { return (records * percent + 99) / 100; };
    const std::uint64_t rank = rank_among(count() + untimed_);
    const std::uint64_t highest = std::min(rank, count());
    return {values_.at_rank(rank_among(count())), least().at_rank(rank - std::min(untimed_, rank - 1)),
            highest <= most().count() ? std::optional{most().at_rank(highest)} : std::nullopt};
  }

 private:
  // A record with no upper bound is left out of `most`.
  struct Bounds {
    Histogram least;
    Histogram most;
  };

  void keep_bounds() {
    if (!bounds_) bounds_ = {values_, values_};
  }
  [[nodiscard]] const Histogram& least() const { return bounds_ ? bounds_->least : values_; }
  [[nodiscard]] const Histogram& most() const { return bounds_ ? bounds_->most : values_; }

  Histogram values_;
  std::optional<Bounds> bounds_;  // none while every latency is exact
  std::uint64_t untimed_ = 0;
};

}  // namespace whylag
