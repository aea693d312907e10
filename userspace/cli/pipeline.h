#pragma once

#include <functional>

#include "kafka/decoder.h"
#include "ledger/ledger.h"

namespace whylag::cli {

// Observations, through the decoder and the ledger, to reports that have no verdicts yet.
class Pipeline {
 public:
  using PeriodSink = std::function<void(Report)>;

  // With a sink, each snapshot ends a period. Without, there is one report, from `close`.
  Pipeline(const Thresholds& thresholds, Budget budget, Clocks start, PeriodSink sink)
      : start_(start), decoder_(budget), ledger_(thresholds, start, sink != nullptr), sink_(std::move(sink)) {}

  void add(Observation&& observation);
  Report close(Instant now) { return end_period(now, ledger_.close(now)); }

  void step_clock(Instant now, Duration step);
  // Gives up some memory, if there is any to give.
  bool shed(Instant now) { return decoder_.shed() || ledger_.shed(now); }

  [[nodiscard]] std::size_t consumer_count() const { return ledger_.consumer_count(); }
  [[nodiscard]] std::vector<Wanted> wanted() const { return ledger_.wanted(); }

 private:
  Report end_period(Instant now, std::vector<ConsumerReport> consumers);

  Clocks start_;  // of the period
  kafka::Decoder decoder_;
  ledger::Ledger ledger_;
  PeriodSink sink_;
  std::uint64_t errors_before_ = 0;
};

}  // namespace whylag::cli
