// What the rules judge, and the parts of a verdict that they share.
#pragma once

#include "whylag/report.h"

namespace whylag::diagnosis {

struct Case {
  const ConsumerReport& consumer;
  const std::vector<ConsumerReport>& all;
  const Thresholds& thresholds;
  std::optional<Trend> trend;
  Duration window;
};

// Empty if the rule does not apply.
using Ruling = std::optional<Verdict>;

Verdict verdict(State state, std::string summary, std::string advice = {});
Verdict blaming(const Case& at, State state, const CauseTime& cause, std::string summary);

// The largest target of the largest cause, so that a cause spread over many files or peers is not overlooked.
template <typename Predicate>
std::optional<CauseTime> leading(const Causes& causes, Predicate is_eligible) {
  std::map<Cause, Duration> totals;
  for (const CauseTime& entry : causes) {
    if (is_eligible(entry.cause)) totals[entry.cause] += entry.time;
  }
  const auto largest = std::ranges::max_element(totals, {}, [](const auto& entry) { return entry.second; });
  if (largest == totals.end()) return std::nullopt;
  return *std::ranges::find(causes, largest->first, &CauseTime::cause);
}

inline std::optional<CauseTime> leading(const Causes& causes) {
  return leading(causes, [](Cause) { return true; });
}

// A client that pauses all its partitions alike may be waiting for tasks whose work was not linked to its records.
bool may_be_backpressure(const ConsumerReport& consumer, const CauseTime& cause);
// Whether records, finished or not, are known to be late.
bool is_over_budget(const Case& at);
bool has_unseen_backlog(const Case& at);

}  // namespace whylag::diagnosis
