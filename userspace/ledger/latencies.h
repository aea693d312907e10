#pragma once

#include <map>
#include <optional>
#include <string>

#include "ledger/histogram.h"
#include "ledger/reasons.h"

namespace whylag::ledger {

struct Journey {
  Instant created;
  std::optional<Instant> arrived;
  Instant taken;
  Instant finished;
};

// End-to-end latency and its stages, over a consumer's finished records.
class Latencies {
 public:
  void add(const std::string& topic, const Journey& journey, Instant window_start);

  [[nodiscard]] std::uint64_t count() const { return all_.count(); }
  // Without its causes. Nothing if no record has finished.
  [[nodiscard]] std::optional<Latency> summary() const;
  [[nodiscard]] std::map<std::string, Duration> p99_by_topic() const;

 private:
  Histogram all_;
  Heatmap heatmap_;
  std::map<std::string, Histogram> by_topic_;
  Span unfetched_{};
  Span queued_{};
  Span arrival_unseen_{};
  Span processing_{};
};

}  // namespace whylag::ledger
