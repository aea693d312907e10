#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "ledger/reasons.h"

namespace whylag::ledger {

struct Segment {
  Instant begin;
  Instant end;
  Reason reason = Reason::unknown;
  std::uint64_t count = 0;  // how many calls, reads or sleeps it adds
};

// What one thread did, and when. Records lay their waiting over it, and so inherit its causes.
// Old slices are merged, which keeps their totals and blurs their order.
class Timeline {
 public:
  static constexpr std::size_t kLayers = 4;

  explicit Timeline(std::size_t most_slices) : most_slices_(most_slices) {}

  void append(const Segment& segment);
  void relabel(Reason from, Reason to);
  // Forgets the totals and what was laid, and keeps the slices.
  void restart();
  void allow_slices(std::size_t most_slices) { most_slices_ = most_slices; }

  [[nodiscard]] const Tally& totals() const { return totals_; }
  // Only what the timeline covers.
  [[nodiscard]] Tally between(Instant begin, Instant end) const;
  // In order. Where that would take more than about `most`, order is kept only to within one part in `most`.
  [[nodiscard]] std::vector<Step> steps(Interval interval, std::size_t most, const Reasons& reasons) const;

  // Adds `between(begin, end)` to a layer, in logarithmic time. What is older than the timeline is `before_window`.
  void lay(std::size_t layer, Instant begin, Instant end);
  [[nodiscard]] std::array<Tally, kLayers> layers() const;

 private:
  using Weights = std::array<double, kLayers>;

  struct Slice {
    Instant begin;
    Instant end;
    std::vector<std::pair<Reason, Span>> shares;
    // A slice's weight is its own, plus the steps of all the slices before it.
    Weights own_weight{};
    Weights step{};
  };

  void add_step(std::size_t layer, Instant time, double height);
  void coarsen();

  std::size_t most_slices_;
  std::deque<Slice> slices_;
  Tally totals_;
  std::array<Tally, kLayers> settled_;
};

}  // namespace whylag::ledger
