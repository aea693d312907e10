#pragma once

#include "whylag/basics.h"

namespace whylag {

// How much of a handler's time whylag may cost, and so how often it may do what costs most.
struct Budget {
  double share = 0.01;

  // A breakpoint that takes this long, and its program.
  [[nodiscard]] Duration hit_interval(Duration hit) const {
    return std::chrono::round<Duration>((hit + Span{500}) / share);
  }
  // Following one record, however cheaply it was seen.
  [[nodiscard]] Duration record_interval() const { return std::chrono::round<Duration>(Span{3000} / share); }
  // Copying a byte out of the kernel, and decoding it.
  [[nodiscard]] Duration byte_interval() const { return std::chrono::round<Duration>(Span{3} / share); }
};

}  // namespace whylag
