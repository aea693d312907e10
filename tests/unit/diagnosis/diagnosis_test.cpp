#include "diagnosis/diagnosis.h"

#include <gtest/gtest.h>

#include <csignal>

namespace whylag {
namespace {

using namespace std::chrono_literals;

CauseTime spent(Cause cause, Duration time, std::string target = {}) { return {cause, std::move(target), {}, time}; }

ConsumerReport with_p99(Duration p99, Causes late_time = {}) {
  ConsumerReport consumer;
  consumer.latency = Latency{.p99 = Estimate::exactly(p99)};
  consumer.partitions = {{.partition = {"orders", 0}, .state = PartitionState::caught_up}};
  consumer.evidence.p99_by_topic["orders"] = Estimate::exactly(p99);
  consumer.evidence.late_time = std::move(late_time);
  return consumer;
}

Verdict verdict_on(std::vector<ConsumerReport> consumers, const Thresholds& thresholds = {}) {
  diagnosis::diagnose(consumers, thresholds, 30s);
  return consumers.at(0).verdict;
}

State state_of(const ConsumerReport& consumer) { return verdict_on({consumer}).state; }

TEST(Verdict, ATopicsOwnBudgetDecides) {
  const auto consumer = with_p99(1s, {spent(Cause::cpu, 1s)});
  EXPECT_EQ(state_of(consumer), State::slow);
  EXPECT_EQ(verdict_on({consumer}, {.topic_budgets = {{"orders", 2s}}}).state, State::healthy);
}

TEST(Verdict, QuotesNoBoundThatIsWithinTheBudget) {
  auto consumer = with_p99(2s, {spent(Cause::cpu, 1s)});
  consumer.evidence.p99_by_topic["orders"] = {2s, 15ms, std::nullopt};
  EXPECT_NE(verdict_on({consumer}).summary.find("is estimated at 2.00s, against"), std::string::npos);
}

TEST(Verdict, AnotherTopicsLongerBudgetExcusesNoSlowWork) {
  auto consumer = with_p99(10ms);
  consumer.slow_work.emplace_back().time = 2s;
  consumer.slow_work[0].precision = Precision::range;
  consumer.slow_work[0].ranges = {{{"orders", 0}, 1, 50}};
  EXPECT_EQ(verdict_on({consumer}, {.topic_budgets = {{"audit", 1min}}}).state, State::unknown);
  EXPECT_EQ(verdict_on({consumer}, {.topic_budgets = {{"orders", 1min}}}).state, State::healthy);
}

TEST(Verdict, AHandlerThatIsAlwaysFoundInAnotherSleepIsNotStarved) {
  auto consumer = with_p99(5s, {spent(Cause::delivery, 4s, "fetch_backoff"), spent(Cause::call, 1s)});
  consumer.handler_time = {spent(Cause::idle, 24s), spent(Cause::call, 6s)};
  consumer.tasks = {{.last_poll = 1s, .causes = {spent(Cause::idle, 24s), spent(Cause::call, 6s)}}};
  EXPECT_EQ(state_of(consumer), State::starved);
  consumer.tasks[0].causes[0].cause = Cause::sleep;
  const Verdict verdict = verdict_on({consumer});
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause), std::tuple(State::slow, Cause::sleep));
}

TEST(Verdict, AnOldUnfinishedRecordIsOverBudgetToo) {
  auto consumer = with_p99(10ms, {spent(Cause::call, 1s)});
  consumer.partitions = {{.partition = {"orders", 0}, .age = 3s, .state = PartitionState::flowing, .least_age = 3s}};
  EXPECT_EQ(state_of(consumer), State::slow);
}

TEST(Verdict, TheHandlersCausesCountTogetherAgainstRebalanceAndDelivery) {
  const Verdict verdict = verdict_on(
      {with_p99(1s, {spent(Cause::rebalance, 40ms), spent(Cause::call, 35ms, "db"), spent(Cause::cpu, 25ms)})});
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause, verdict.target), std::tuple(State::slow, Cause::call, "db"));
  EXPECT_EQ(state_of(with_p99(1s, {spent(Cause::rebalance, 60ms), spent(Cause::call, 40ms)})), State::rebalancing);
  EXPECT_EQ(state_of(with_p99(1s, {spent(Cause::delivery, 60ms), spent(Cause::call, 40ms)})), State::starved);
}

TEST(Verdict, ACauseSpreadOverManyTargetsIsNotOverlooked) {
  const auto consumer =
      with_p99(1s, {spent(Cause::cpu, 40ms), spent(Cause::disk, 31ms, "/a"), spent(Cause::disk, 29ms, "/b")});
  EXPECT_EQ(verdict_on({consumer}).target, "/a");
}

TEST(Verdict, ARebalanceThatTheHandlerSetOffCountsTowardsItsCause) {
  auto consumer = with_p99(1s, {spent(Cause::rebalance, 60ms), spent(Cause::sleep, 40ms)});
  consumer.rebalances = {{.time = 3s, .trigger = Trigger::poll_timeout}};
  EXPECT_EQ(verdict_on({consumer}).cause, Cause::sleep);
}

TEST(Verdict, WhatTheEvidenceDoesNotDecideIsUnknown) {
  EXPECT_EQ(state_of({}), State::unknown);
  EXPECT_EQ(state_of(with_p99(1s)), State::unknown);
  EXPECT_EQ(state_of(with_p99(1s, {spent(Cause::unknown, 60ms), spent(Cause::cpu, 40ms)})), State::unknown);
  auto blind = with_p99(10ms);
  blind.handler_time = {spent(Cause::unknown, 20s, "lost_events"), spent(Cause::idle, 10s)};
  blind.totals.doubts = {Doubt::lost_events};
  EXPECT_EQ(state_of(blind), State::unknown);
}

TEST(Verdict, StuckComesBeforeSlowAndOnlyAfterItsTime) {
  auto consumer = with_p99(1s, {spent(Cause::call, 1s)});
  consumer.evidence.stalls = {{.time = 9s, .causes = {spent(Cause::pipe, 9s)}}};
  EXPECT_EQ(state_of(consumer), State::slow);
  consumer.evidence.stalls[0].time = 10s;
  EXPECT_EQ(state_of(consumer), State::stuck);
}

TEST(Verdict, TwoAbnormalExitsOfOneProgramInOneGroupAreCrashing) {
  auto crashed = with_p99(10ms);
  crashed.exit = ProcessExited{ExitReason::error, 1};
  auto stopped = crashed;
  stopped.exit = ProcessExited{ExitReason::signal, {}, SIGTERM};
  auto stranger = crashed;
  stranger.group = "audit";
  EXPECT_EQ(verdict_on({crashed, crashed}).state, State::crashing);
  EXPECT_EQ(verdict_on({crashed, stopped, stranger}).state, State::healthy);
}

TEST(Verdict, TheStatusOfAJvmThatWasToldToStopIsNoCrash) {
  for (const int status : {130, 137, 143}) {
    auto exited = with_p99(10ms);
    exited.exit = ProcessExited{ExitReason::error, status};
    EXPECT_EQ(verdict_on({exited, exited}).state, status == 137 ? State::crashing : State::healthy) << status;
  }
}

TEST(Verdict, TheTrendIgnoresNoise) {
  const auto trend_at = [](double in, double out) {
    auto consumer = with_p99(10ms);
    consumer.evidence.rates = Rates{in, out, 30s};
    return verdict_on({consumer}).trend;
  };
  EXPECT_EQ(trend_at(410, 96), Trend::growing);
  EXPECT_EQ(trend_at(100, 97), Trend::steady);
  EXPECT_EQ(trend_at(0, 50), Trend::shrinking);
}

TEST(Verdict, NoLagIsNotGrowing) {
  auto consumer = with_p99(10ms);
  consumer.partitions.front().records = 0;
  consumer.evidence.rates = Rates{18, 15, 5s};
  EXPECT_EQ(verdict_on({consumer}).trend, Trend::steady);
}

}  // namespace
}  // namespace whylag
