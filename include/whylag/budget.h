#pragma once

#include "whylag/basics.h"

namespace whylag {

// How much of a handler's time whylag may cost, and so how often it may do what costs most.
struct Budget {
  double share = 0.01;

  // A poll's two breakpoints, or following one record from the wire.
  [[nodiscard]] Duration record_interval() const { return std::chrono::round<Duration>(Span{3000} / share); }
  // Copying a byte out of the kernel, and decoding it.
  [[nodiscard]] Duration byte_interval() const { return std::chrono::round<Duration>(Span{2} / share); }
};

}  // namespace whylag
