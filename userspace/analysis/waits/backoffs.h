#pragma once

#include "analysis/waits/exchanges.h"
#include "analysis/window/peers.h"

namespace whylag::analysis {

// The time that one consumer's handlers sleep, and for which peer's errors.
class Backoffs {
 public:
  Backoffs(Exchanges& exchanges, Totals& totals) : exchanges_(exchanges), totals_(totals) {}

  // A long sleep is told in parts, which may overlap. Readings show its start only roughly, and may take several
  // sleeps for one.
  void on_sleep(Tid task, Interval time, bool is_from_readings = false) {
    const Instant earliest = time.begin - (is_from_readings ? kAnswerGrace : kLongestRequest);
    const Instant latest = time.begin + (is_from_readings ? kLongestRequest : Duration{});
    Sleep& sleep = open_bounded(sleeps_, task, kMostHandlers);
    if (time.begin > sleep.until)
      sleep.after =
          exchanges_.count_cause_of_sleep({std::max(earliest, sleep.until), latest}, is_from_readings, totals_);
    if (is_from_readings && !sleep.after.empty()) {
      Instant& counted_until = open_bounded(counted_until_, sleep.after, kMostLinks);
      exchanges_.count_failures(sleep.after, {std::max(counted_until, time.begin - kRecentPast), time.end}, totals_);
      counted_until = std::max(counted_until, time.end);
    }
    const Duration news = std::max(time.end - std::max(time.begin, sleep.until), Duration{});
    sleep.until = std::max(sleep.until, time.end);
    totals_.slept += news;
    if (!sleep.after.empty()) peer_in(totals_.peers, sleep.after).backoff += news;
  }

 private:
  struct Sleep {
    Instant until;
    std::string after;
  };

  Exchanges& exchanges_;
  Totals& totals_;
  std::map<Tid, Sleep> sleeps_;
  std::map<std::string, Instant> counted_until_;  // by peer
};

}  // namespace whylag::analysis
