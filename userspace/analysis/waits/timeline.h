#pragma once

#include <functional>

#include "analysis/waits/reasons.h"

namespace whylag::analysis {

// What one thread did, and when. Records lay their waiting over it, and so inherit its causes.
// Old slices are sorted by reason and merged, which keeps their totals and blurs their order.
class Timeline {
 public:
  explicit Timeline(std::size_t most_slices) : most_slices_(most_slices) {}

  void append(Interval time, Reason reason);
  // The slices that end within that time. Returns their length.
  Duration relabel(Interval time, Reason before, Reason after);

  [[nodiscard]] Instant end() const { return slices_.empty() ? begin_ : slices_.back().end; }
  // Only what the timeline covers.
  [[nodiscard]] Tally between(Interval time) const;
  // In order. Where that would take more than about `most`, order is kept only to within one part in `most`.
  [[nodiscard]] std::vector<Step> steps(Interval time, std::int64_t most, const Reasons& reasons) const;

  // By the next `settle`, adds `between(time)` to the tally `weight` times, with `if_idle` in the place of `idle`. What
  // is older than the timeline is `before_window`.
  void lay(Tally& tally, Interval time, Reason if_idle, double weight);
  void settle();

 private:
  // It begins where the one before ends.
  struct Slice {
    Instant end;
    Reason reason;
  };
  using Slices = std::vector<Slice>;

  [[nodiscard]] Slices::const_iterator slice_after(Instant time) const {
    return std::ranges::upper_bound(slices_, time, {}, &Slice::end);
  }
  [[nodiscard]] Instant begin_of(Slices::const_iterator slice) const {
    return slice == slices_.begin() ? begin_ : std::prev(slice)->end;
  }
  // Neighbours that end within `grain(end)` of the first one's beginning are sorted by reason.
  [[nodiscard]] Slices merged(Interval time, const std::function<Duration(Instant)>& grain) const;
  void coarsen();

  std::size_t most_slices_;
  Instant begin_;
  Slices slices_;
  // The changes in the thickness of what has been laid, by its tally and what idleness means for it.
  std::map<std::pair<Tally*, Reason>, std::vector<std::pair<Instant, double>>> layers_;
};

}  // namespace whylag::analysis
