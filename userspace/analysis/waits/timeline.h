#pragma once

#include <vector>

#include "analysis/waits/reasons.h"

namespace whylag::analysis {

struct Segment {
  Instant begin;
  Instant end;
  Reason reason = Reason::unknown;
  std::uint64_t count = 0;  // how many calls, reads or sleeps it adds
};

// What one thread did, and when. Records lay their waiting over it, and so inherit its causes.
// Old slices are sorted by reason and merged, which keeps their totals and blurs their order.
class Timeline {
 public:
  explicit Timeline(std::size_t most_slices) : most_slices_(most_slices) {}

  void append(const Segment& segment);
  void relabel(const std::map<Reason, Reason>& replacements);
  // Forgets the totals and what was laid, and keeps the slices.
  void restart();

  [[nodiscard]] const Tally& totals() const { return totals_; }
  [[nodiscard]] Instant begin() const { return slices_.empty() ? Instant::max() : begin_; }
  [[nodiscard]] Instant end() const { return slices_.empty() ? begin_ : slices_.back().end; }
  // Only what the timeline covers.
  [[nodiscard]] Tally between(Instant begin, Instant end) const;
  // In order. Where that would take more than about `most`, order is kept only to within one part in `most`.
  [[nodiscard]] std::vector<Step> steps(Interval interval, std::size_t most, const Reasons& reasons) const;

  // Adds `between(begin, end)` to a layer, `weight` times. What is older than the timeline is `before_window`.
  void lay(std::size_t layer, Instant begin, Instant end, double weight = 1);
  [[nodiscard]] Tally layer(std::size_t layer) const;

 private:
  // It begins where the one before ends.
  struct Slice {
    Instant end;
    Reason reason = Reason::unknown;
  };
  using Slices = std::vector<Slice>;
  struct Layer {
    Tally settled;
    std::vector<std::pair<Instant, double>> changes;  // of its thickness
  };

  [[nodiscard]] Slices::const_iterator slice_after(Instant time) const;
  [[nodiscard]] Instant begin_of(Slices::const_iterator slice) const;
  void settle(Layer& layer) const;
  void coarsen();
  void merge_within(std::int64_t parts_of_age);

  std::size_t most_slices_;
  Instant begin_;
  Slices slices_;
  Tally totals_;
  std::vector<Layer> layers_;
};

}  // namespace whylag::analysis
