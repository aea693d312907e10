#include "diagnosis/case.h"

#include "diagnosis/advice.h"

namespace whylag::diagnosis {

Verdict verdict(State state, std::string summary, std::string advice) {
  return {state, std::nullopt, std::nullopt, {}, std::move(summary), std::move(advice)};
}

Verdict blaming(const Case& at, State state, const CauseTime& cause, std::string summary) {
  Verdict blamed{state, at.trend, cause.cause, cause.target, std::move(summary)};
  advise(blamed, cause, at.consumer, at.thresholds, at.window);
  return blamed;
}

bool may_be_backpressure(const ConsumerReport& consumer, const CauseTime& cause) {
  const auto has = [&](PartitionState state) {
    return std::ranges::count(consumer.partitions, state, &PartitionLag::state) > 0;
  };
  return cause.target == name_of(Delay::paused) && consumer.evidence.is_pooled && !consumer.evidence.pauses_only_some &&
         !(has(PartitionState::paused) && (has(PartitionState::caught_up) || has(PartitionState::flowing)));
}

bool has_unseen_backlog(const Case& at) {
  // A pool that is given a quarter more than it can do falls a budget behind in this many.
  constexpr int kBudgetsToFallBehind = 5;
  const Evidence& evidence = at.consumer.evidence;
  return std::max(evidence.backlog_age, evidence.saturated_for / kBudgetsToFallBehind) > at.thresholds.largest_budget();
}

bool is_over_budget(const Case& at) {
  const auto p99_is_over = [&](const auto& entry) { return entry.second.value > at.thresholds.budget_of(entry.first); };
  const auto age_is_over = [&](const PartitionLag& lag) {
    return lag.least_age > at.thresholds.budget_of(lag.partition.topic);
  };
  return has_unseen_backlog(at) || std::ranges::any_of(at.consumer.evidence.p99_by_topic, p99_is_over) ||
         std::ranges::any_of(at.consumer.partitions, age_is_over);
}

}  // namespace whylag::diagnosis
