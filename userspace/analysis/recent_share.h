#pragma once

#include <algorithm>

namespace whylag::analysis {

// A ratio of two sums, in which what was added lately counts most. With no news it stands.
class RecentShare {
 public:
  void add(double part, double whole) {
    const double fading = kRemembered / std::max(whole_ + whole, kRemembered);
    part_ = (part_ + part) * fading;
    whole_ = (whole_ + whole) * fading;
  }
  void vote(bool yes) { add(yes ? 1 : 0, 1); }

  [[nodiscard]] double value() const { return whole_ > 0 ? part_ / whole_ : 0; }
  [[nodiscard]] double weight() const { return whole_; }
  [[nodiscard]] bool is_majority() const { return value() > 0.5; }
  [[nodiscard]] bool is_clear_majority() const { return value() > 2.0 / 3; }

 private:
  static constexpr double kRemembered = 32;

  double part_ = 0;
  double whole_ = 0;
};

}  // namespace whylag::analysis
