#include "support/script.h"

namespace whylag::test {
namespace {

Fetched fetched(Offset end, std::vector<FetchedBatch> batches = {}, std::string topic = "orders") {
  return {{std::move(topic), 0}, end, std::move(batches), end};
}

TEST(Records, ThoseBehindASlowOneInheritItsCause) {
  const auto report = Script{}.take(7).call(database(), 2s).poll().take(8, 1500ms).pass(10ms).poll().report();
  ASSERT_EQ(report.slow_work.size(), 1);
  EXPECT_EQ(report.slow_work[0].ranges.at(0).first, 7);
  EXPECT_EQ(report.slow_work[0].delayed_records, 1);
  EXPECT_EQ(time_of(report.latency.value().causes, Cause::call), (2000ms + 1500ms) / 2);
}

TEST(Records, WaitingOlderThanTheWindowIsUnknownAndNeverDecides) {
  const auto report = Script{}.take(7, 60s).call(database(), 20ms).poll().report();
  EXPECT_EQ(time_of(report.latency.value().causes, Cause::unknown, "before_window"), 60s);
  EXPECT_EQ(total_of(report.evidence.late_time), time_of(report.evidence.late_time, Cause::call));
  EXPECT_FALSE(report.latency.value().queued);
}

TEST(Records, WaitingWhileTheHandlerIsIdleIsDelivery) {
  const auto report = Script{}.poll().idle(3s).take(7, 2s).poll().report();
  EXPECT_EQ(time_of(report.latency.value().causes, Cause::delivery), 2s);
}

TEST(Records, TheStagesSplitAtArrivalAndHandOver) {
  Script script;
  script.poll().idle(100ms).wire(fetched(8, {{7, 7, {{7}}}})).idle(30ms).take(7, 130ms).pass(5ms).poll();
  const Latency latency = script.report().latency.value();
  EXPECT_EQ(std::tuple(latency.unfetched, latency.queued, latency.processing), std::tuple(100ms, 30ms, 5ms));
}

TEST(Records, ATimestampInTheFutureIsCountedAndGivesNoNegativeLatency) {
  const auto report = Script{}.take(7, -60s).pass(5ms).poll().report();
  EXPECT_EQ(report.totals.clock_skew, 60s);
  EXPECT_EQ(report.latency.value().max, 5ms);
}

TEST(Records, ABatchIsOneWorkWithARangeForEachPartition) {
  const SlowWork work = Script{}.take(7).also(3, {}, 1).also(8).pass(1s).poll().report().slow_work.at(0);
  EXPECT_EQ(work.precision, Precision::batch);
  EXPECT_EQ(std::tuple(work.ranges.at(0).first, work.ranges.at(0).last, work.ranges.at(1).first), std::tuple(7, 8, 3));
  EXPECT_EQ(work.trace_ids.size(), 3);
}

TEST(Records, ABatchThatCameDuringASleepIsCountedOnce) {
  Script script;
  script.pass(100ms).wire(Fetching{{{{"orders", 0}, 7}}}).wire(Fetched{{"orders", 0}, 9, {{7, 8, {{7}, {8}}}}});
  script.pass(3s).blocked_for(script.elapsed(), {.activity = Activity::sleep});
  script.poll().idle(100ms).take(7).also(8).call(database(), 5ms).poll();
  EXPECT_EQ(script.report().records, 2U);
}

TEST(Records, ClosingTheClientIsNotChargedToTheLastRecord) {
  EXPECT_TRUE(Script{}.take(7).pass(1ms).say(ClientClosed{kClient}).pass(2s).report().slow_work.empty());
}

TEST(Records, AClientPolledByChangingThreadsGivesNoSlowWork) {
  Script script;
  for (Offset offset = 0; offset < 10; ++offset)
    script.as(offset % 2 == 0 ? kHandler : kHelper).poll().take(offset).pass(60ms);
  const auto report = script.report();
  EXPECT_TRUE(report.slow_work.empty());
  EXPECT_EQ(report.records, 10);
}

TEST(Lag, ARecordInHandCounts) {
  const PartitionLag lag = Script{}.wire(fetched(8)).take(7, 1s).pass(2s).report().partitions.at(0);
  EXPECT_EQ(std::tuple(lag.position, lag.records, lag.age), std::tuple(7, 1, 3s));
}

TEST(Lag, ATransactionsMarkerIsNotLag) {
  const PartitionLag lag =
      Script{}.wire(fetched(9, {{7, 7, {{7}}}, {8, 8, {}}})).take(7).poll().report().partitions.at(0);
  EXPECT_EQ(std::tuple(lag.records, lag.age), std::tuple(0, 0s));
}

TEST(Lag, WhatIsFetchedButNotHandedOverIsNotTakenForDone) {
  Script script;
  script.wire(Fetching{{{{"orders", 0}, 500}}}).wire(fetched(500)).take(3, {}, 1).pass(1s);
  EXPECT_FALSE(script.report().partitions.at(0).position);
  EXPECT_EQ(script.poll().idle(1s).report().partitions.at(0).records, 0);
}

TEST(Lag, AnEndThatTheHandlerHasPassedIsUnknown) {
  EXPECT_FALSE(Script{}.wire(fetched(5)).take(7).report().partitions.at(0).records);
}

TEST(Lag, ATopicSeenByItsIdGetsItsNameOnceLearnt) {
  Script script;
  script.wire(fetched(8, {}, "id:abc"));
  EXPECT_EQ(script.report().partitions.at(0).partition.topic, "id:abc");
  const auto partitions = script.wire(TopicNamed{"id:abc", "orders"}).take(7).report().partitions;
  ASSERT_EQ(partitions.size(), 1);
  EXPECT_EQ(partitions[0].end, 8);
}

TEST(Stall, AQuietSpellBeforeARecordDoesNotCount) {
  EXPECT_EQ(Script{}.poll().idle(20s).take(7).pass(1s).report().evidence.stalls.at(0).time, 1s);
}

TEST(Stall, ACommitOnATimerDoesNotAdvanceTheRecordInHand) {
  Script script;
  script.take(7).pass(4s).wire(Committed{{{{"orders", 0}, 8}}}).pass(1s);
  EXPECT_EQ(script.report().evidence.stalls.at(0).time, 5s);
}

TEST(Stall, RetryingOneRecordIsNoAdvance) {
  Script script;
  for (int attempt = 0; attempt < 12; ++attempt) script.poll().take(7, script.elapsed()).pass(1s);
  const Stall stall = script.report().evidence.stalls.at(0);
  EXPECT_EQ(stall.time, 11s);
  EXPECT_EQ(stall.offset, 7);
}

}  // namespace
}  // namespace whylag::test
