#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "whylag/report.h"

namespace whylag::ledger {

class Process;
struct Settings;

// Observations in, in time order; consumers' reports out. It does no I/O and reads no clock.
class Ledger {
 public:
  Ledger(Thresholds thresholds, Clocks start);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  void add(Observation observation);

  // Without their verdicts. The threads' waits in progress must have been added first.
  [[nodiscard]] std::vector<ConsumerReport> report(Instant now) const;
  [[nodiscard]] std::size_t consumer_count() const;

 private:
  std::unique_ptr<const Settings> settings_;
  std::map<Pid, std::unique_ptr<Process>> running_;
  std::deque<ConsumerReport> exited_;
};

}  // namespace whylag::ledger
