#pragma once

#include <functional>

#include "analysis/analysis.h"
#include "capture/format.h"
#include "session/history.h"
#include "session/options.h"
#include "session/sanitiser.h"

namespace whylag::session {

// For a session that goes on for good.
struct Periods {
  Duration length{};
  History& history;
  // Sees each period before the history cuts it down.
  std::function<void(const Report&)> on_end = [](const Report&) {};
};

// Entries to reports. It reads no clock and does no I/O, so a replay gives what the live session gave.
class Session {
 public:
  // Each snapshot ends a period. Without `periods`, they are merged into the one report that `close` gives.
  Session(Question question, Clocks start, std::optional<Periods> periods = std::nullopt);

  void add(capture::Entry&& entry);
  // With its verdicts. If no WindowEnded has come, the report ends at the last event and says so.
  Report close();

  [[nodiscard]] bool has_ended() const { return end_.has_value(); }
  [[nodiscard]] Instant latest() const { return sanitiser_.latest(); }
  // How often the analysis has forgotten something for a MemoryShort.
  [[nodiscard]] std::uint64_t sheddings() const { return sheddings_; }
  [[nodiscard]] std::vector<Wanted> wanted() const { return analysis_.wanted(); }
  [[nodiscard]] std::size_t consumer_count() const { return analysis_.consumer_count(); }

 private:
  void add_event(Event&& event);
  void end_period(Interval snapshot);
  void merge(Report period);
  Report report_until(Instant end, std::vector<ConsumerReport> consumers);

  Question question_;
  std::optional<Periods> periods_;
  Clocks start_;  // of the period
  std::optional<Instant> end_;
  Sanitiser sanitiser_;
  analysis::Analysis analysis_;
  std::optional<Report> merged_;
  ProbeHealth health_;
  ProbeHealth health_at_start_;
  std::uint64_t sheddings_ = 0;
  std::uint64_t sheddings_at_start_ = 0;
};

}  // namespace whylag::session
