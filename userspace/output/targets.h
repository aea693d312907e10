#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "output/labels.h"
#include "whylag/basics.h"

namespace whylag::output {

// How long a series outlives what it counts.
inline constexpr Duration kSeriesLinger = std::chrono::minutes{10};
inline constexpr std::size_t kMostNamedTargets = 20;

// One series for each of the targets that have lately taken most time, and `other` for the rest. No series ever falls:
// one that loses its place is ended, and what it had counted is not moved.
template <typename Value>
class Targets {
 public:
  struct Series {
    Value value{};
    double weight = 0;
    Instant last_added;

    [[nodiscard]] double weight_at(Instant now) const {
      return weight * std::exp2(-Span{now - last_added} / kHalfLife);
    }
  };

  // `most` counts `other` too. Returns whether the target has a series of its own.
  bool add(const std::string& target, const Value& amount, double seconds, std::size_t most, Instant now) {
    if (most == 0) return false;
    const bool is_named = series_.contains(target) || make_room(seconds, most, now);
    Series& series = series_[is_named ? target : std::string{kOtherLabel}];
    series.value += amount;
    series.weight = series.weight_at(now) + seconds;
    series.last_added = now;
    trim(most, now);
    return is_named;
  }

  void trim(std::size_t most, Instant now) {
    std::erase_if(series_, [now](const auto& entry) { return now - entry.second.last_added > kSeriesLinger; });
    while (series_.size() > most) series_.erase(lightest(now));
  }

  [[nodiscard]] const std::map<std::string, Series>& all() const { return series_; }

 private:
  static constexpr Duration kHalfLife = std::chrono::minutes{1};

  // `other` is the last to go.
  auto lightest(Instant now) {
    return std::ranges::min_element(series_, {}, [now](const auto& entry) {
      return std::pair{entry.first == kOtherLabel, entry.second.weight_at(now)};
    });
  }

  bool make_room(double seconds, std::size_t most, Instant now) {
    if (series_.size() < most && series_.size() - series_.count(std::string{kOtherLabel}) < kMostNamedTargets)
      return true;
    const auto rival = lightest(now);
    if (rival->first == kOtherLabel || 2 * rival->second.weight_at(now) >= seconds) return false;
    series_.erase(rival);
    return true;
  }

  std::map<std::string, Series> series_;
};

}  // namespace whylag::output
