#pragma once

#include <algorithm>
#include <ctime>
#include <utility>

#include "whylag/basics.h"

namespace whylag::clients {

// Spaces out the readings of a process's memory, so that they take no more than a share of a core.
class Pace {
 public:
  // `grant`: of CPU time, for later readings that fill caches too, and would each be followed by a long blind spell.
  Pace(Duration shortest_gap, double share, Duration grant = {})
      : shortest_gap_(shortest_gap), share_(share), grant_(std::chrono::round<Duration>(grant / share)) {}

  // Does nothing unless a reading is due. The first fills caches, and is free.
  template <typename Read>
  void run(Instant now, const Read& read) {
    if (now < next_) return;
    const Duration before = cpu_time();
    read();
    const Duration cost = std::exchange(has_run_, true) ? cpu_time() - before : Duration::zero();
    paid_until_ = std::max(paid_until_, now - kSavedUp) + std::chrono::round<Duration>(cost / share_);
    const Duration forgiven = std::clamp(paid_until_ - now - kLongGap, Duration::zero(), grant_);
    grant_ -= forgiven;
    paid_until_ -= forgiven;
    next_ = std::max(now + shortest_gap_, paid_until_);
  }

 private:
  static constexpr Duration kSavedUp = std::chrono::seconds{5};
  static constexpr Duration kLongGap = std::chrono::seconds{1};

  static Duration cpu_time() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds{used.tv_sec} + Duration{used.tv_nsec};
  }

  Duration shortest_gap_;
  double share_;
  Duration grant_;  // as the time that it saves
  Instant next_;
  Instant paid_until_;
  bool has_run_ = false;
};

}  // namespace whylag::clients
