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
  Ledger(Thresholds thresholds, Clocks start);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  void add(Observation observation);

  // Ends the window, and gives the reports without their verdicts. The waits in progress must have been added.
  std::vector<ConsumerReport> close(Instant now);
  // Begins a new window that knows all that this one has learnt, and has counted nothing.
  void restart(Instant now);
  [[nodiscard]] std::size_t consumer_count() const;
  // What a broker could be asked about the running consumers.
  [[nodiscard]] std::vector<Wanted> wanted() const;

 private:
  std::unique_ptr<const Settings> settings_;
  std::map<Pid, std::unique_ptr<Views>> running_;
  std::deque<ConsumerReport> exited_;
};

}  // namespace whylag::ledger
