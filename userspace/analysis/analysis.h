#pragma once

#include <deque>
#include <map>
#include <memory>

#include "whylag/report.h"

namespace whylag::analysis {

class Process;
struct Settings;

// Events in, in time order; each period's reports out, without their verdicts. It does no I/O and reads no clock.
class Analysis {
 public:
  Analysis(Thresholds thresholds, Clocks start);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;
  ~Analysis();

  void add(Event&& event);
  // Ends a period, after a snapshot of the waits in progress.
  std::vector<ConsumerReport> cut(Interval snapshot) { return end_period(snapshot, false); }
  // Ends the last period. What is still in progress is taken as it stands.
  std::vector<ConsumerReport> close(Instant now) { return end_period({now, now}, true); }

  // Whether MemoryShort would free much.
  [[nodiscard]] bool can_shed() const { return worth_shedding() != nullptr; }
  [[nodiscard]] std::size_t consumer_count() const;
  // What a broker could be asked about the running consumers.
  [[nodiscard]] std::vector<Wanted> wanted() const;

 private:
  [[nodiscard]] Process* worth_shedding() const;
  std::vector<ConsumerReport> end_period(Interval snapshot, bool is_last);

  std::unique_ptr<Settings> settings_;
  std::map<Pid, std::unique_ptr<Process>> running_;
  std::deque<ConsumerReport> exited_;
};

}  // namespace whylag::analysis
