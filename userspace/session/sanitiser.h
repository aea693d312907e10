#pragma once

#include "whylag/events.h"

namespace whylag::session {

// Events come from a peer's bytes, a process's memory or a file, and may hold any value. After this their times never
// go back, their parts agree, and sums of their times, offsets and counts fit in 64 bits.
class Sanitiser {
 public:
  void sanitise(Event& event);
  // The time of the last event.
  [[nodiscard]] Instant latest() const { return latest_; }

 private:
  Instant latest_;
  Duration clock_steps_{};
};

}  // namespace whylag::session
