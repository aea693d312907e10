#pragma once

#include "analysis/process.h"

namespace whylag::analysis {

// Events in, in time order; each period's reports out, without their verdicts. It does no I/O and reads no clock.
class Analysis {
 public:
  Analysis(Thresholds thresholds, Clocks start) : settings_{std::move(thresholds), start} {}
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  void add(Event&& event);
  // Ends a period, after a snapshot of the waits in progress.
  std::vector<ConsumerReport> cut(Interval snapshot) { return end_period(snapshot, false); }
  // Ends the last period. What is still in progress is taken as it stands.
  std::vector<ConsumerReport> close(Instant now) { return end_period({now, now}, true); }

  // Whether MemoryShort would free much.
  [[nodiscard]] bool can_shed() const;
  [[nodiscard]] std::size_t consumer_count() const;
  // What a broker could be asked about the running consumers.
  [[nodiscard]] std::vector<Wanted> wanted() const;

 private:
  // Returns whether nothing else is to hear of the event.
  bool tell_parent(const Event& event);
  void share_room();
  void shed(Instant now);
  std::vector<ConsumerReport> end_period(Interval snapshot, bool is_last);

  Settings settings_;
  std::map<Pid, Process> running_;
  std::map<Pid, Pid> consumers_of_children_;
  std::set<Pid> servers_;  // brokers and proxies, whose fetches are not their own
  std::deque<ConsumerReport> exited_;
  std::optional<Instant> short_at_;  // of memory, lately
};

}  // namespace whylag::analysis
