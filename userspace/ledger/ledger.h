#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "whylag/report.h"

namespace whylag::ledger {

class Views;
struct Settings;

// Observations in, in time order; consumers' reports out. It does no I/O and reads no clock.
class Ledger {
 public:
  // A periodic one is `cut` again and again, and any other is closed once.
  Ledger(Thresholds thresholds, Clocks start, bool is_periodic = false);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  void add(Observation&& observation);
  // Ends the window, and gives the reports without their verdicts. The waits in progress must have been added.
  std::vector<ConsumerReport> close(Instant now);
  // The same for what has happened since the last cut, after a snapshot of the waits in progress.
  std::vector<ConsumerReport> cut(Interval snapshot);
  // From now on the wall clock is that much further ahead.
  void step_clock(Instant now, Duration step);
  // Forgets most of what is known of the process that takes the most memory. False if none takes much.
  bool shed(Instant now);

  [[nodiscard]] std::size_t consumer_count() const;
  // What a broker could be asked about the running consumers.
  [[nodiscard]] std::vector<Wanted> wanted() const;

 private:
  std::unique_ptr<Settings> settings_;
  std::map<Pid, std::unique_ptr<Views>> running_;
  std::deque<ConsumerReport> exited_;
};

}  // namespace whylag::ledger
