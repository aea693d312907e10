#pragma once

#include <vector>

#include "kafka/decoder.h"
#include "ledger/ledger.h"

namespace whylag::cli {

// Observations, through the decoder and the ledger, to a diagnosed report.
class Pipeline {
 public:
  Pipeline(const Thresholds& thresholds, Clocks start)
      : thresholds_(thresholds), start_(start), ledger_(thresholds, start) {}

  void add(std::vector<Observation> observations);
  [[nodiscard]] std::size_t consumer_count() const { return ledger_.consumer_count(); }
  [[nodiscard]] std::vector<Wanted> wanted() const { return ledger_.wanted(); }
  Report close(Instant now);
  void restart(Instant now);

 private:
  void add(Observation observation);

  Thresholds thresholds_;
  Clocks start_;
  kafka::Decoder decoder_;
  ledger::Ledger ledger_;
};

}  // namespace whylag::cli
