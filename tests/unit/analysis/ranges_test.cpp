// Consumers with no hooks.
#include <rapidcheck/gtest.h>

#include "support/wire_script.h"

namespace whylag::test {
namespace {

using testing::ElementsAre;

TEST(Ranges, AStallIsBoundedByTheFetchInHand) {
  WireScript script;
  script.keep_up(3).fetch(50ms, 2).await(database(), 2s).await(database(), 5ms).keep_up(3).fetch(100ms, 0);
  const ConsumerReport report = script.diagnosed();
  ASSERT_EQ(report.slow_work.size(), 1);
  const SlowWork& stall = report.slow_work[0];
  EXPECT_EQ(std::tuple(stall.precision, stall.ranges.at(0).first, stall.ranges.at(0).last),
            std::tuple(Precision::range, 103, 104));
  EXPECT_THAT(stall.trace_ids, ElementsAre("trace103", "trace104"));
  EXPECT_EQ(time_of(stall.causes, Cause::call, database().name), 2s);
  EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.target), std::tuple(State::slow, database().name));
}

TEST(Ranges, ARecordThatTheClientHeldBackStaysInTheRange) {
  WireScript script;
  script.keep_up(10).fetch(50ms, 1).fetch(100ms, 1).await(database(), 2s).await(database(), 5ms).fetch(50ms, 0);
  const OffsetRange range = script.diagnosed().slow_work.at(0).ranges.at(0);
  EXPECT_EQ(std::tuple(range.first, range.last), std::tuple(110, 111));
}

TEST(Ranges, APauseBeforeTheCallAddsNoRecordWhereFetchesWaitForTheHandler) {
  WireScript script;
  script.keep_up(5).fetch(50ms, 1).wait(2ms).await(database(), 2s).fetch(50ms, 0);
  EXPECT_THAT(script.diagnosed().slow_work.at(0).trace_ids, ElementsAre("trace105"));
}

TEST(Ranges, ARetryAfterAnUnseenWaitKeepsItsRecordWhereTheClientFetchesAhead) {
  WireScript script;
  script.keep_up(5).fetch(50ms, 1).prefetch().await(database(), 5ms);
  script.fetch(50ms, 1).wait(2ms).await(database(), 2s).await(database(), 5ms).fetch(50ms, 0);
  EXPECT_THAT(script.diagnosed().slow_work.at(0).trace_ids, ElementsAre("trace105", "trace106"));
}

TEST(Ranges, KeepingUpIsHealthyAndTheLongPollIsIdle) {
  const ConsumerReport report = WireScript{}.keep_up(20).fetch(400ms, 0).diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy);
  EXPECT_EQ(report.records, 20U);
  EXPECT_EQ(time_of(report.handler_time, Cause::call), 100ms);
  EXPECT_GE(time_of(report.handler_time, Cause::idle), 1400ms);
}

TEST(Ranges, AWindowThatEndsBetweenTwoEmptyFetchesIsStillIdle) {
  WireScript script;
  for (int i = 0; i < 4; ++i) {
    script.wire(Fetching{.max_wait = 500ms, .is_whole = false});
    script.wait(500ms).wire(FetchAnswered{}).pass(10us);
    script.wait(50ms);
  }
  EXPECT_EQ(script.diagnosed().verdict.state, State::healthy);
}

TEST(Ranges, ACpuThatStoodStillWasNotComputing) {
  WireScript script;
  script.keep_up(5).fetch(50ms, 1).pass(900ms).say(CpuSample{});
  const auto report = script.await(database(), 5ms).keep_up(5).diagnosed();
  EXPECT_EQ(report.verdict.cause, Cause::cpu_wait);
  EXPECT_LT(time_of(report.handler_time, Cause::cpu), 2 * CpuSample::kEvery);
}

TEST(Ranges, AnIdleReaderOfCommittedRecordsIsHealthyOnlyOnceItsPartitionsEndIsStated) {
  for (const bool is_stated : {false, true}) {
    WireScript script;
    for (int i = 0; i < 4; ++i) {
      script.wire(Fetching{.max_wait = 500ms, .may_hide_transaction = true, .is_whole = false});
      script.wait(500ms);
      if (is_stated && i == 0) script.wire(Fetched{{"orders", 0}, 100, {}, 100});
      script.wire(FetchAnswered{}).pass(10us);
    }
    EXPECT_EQ(script.diagnosed().verdict.state, is_stated ? State::healthy : State::unknown);
  }
}

TEST(Ranges, ARecordThatWaitsUnseenBeforeItsCallIsCountedOnceWithThatWait) {
  WireScript script;
  script.keep_up(10).fetch(50ms, 1).prefetch().wait(30ms).await(database(), 5ms);
  const ConsumerReport report = script.fetch(50ms, 0).diagnosed();
  EXPECT_EQ(report.records, 11U);
  EXPECT_GE(report.latency.value().max, 34ms);
}

TEST(Ranges, WhileOnlyFetchesAreSeenNoCallIsBlamedAndNoRecordIsLate) {
  WireScript script;
  script.keep_up(5).fetch(50ms, 1).send(database());
  script.say(RingFull{kStart.monotonic + script.elapsed() + 20s});
  for (int seconds = 0; seconds < 20; ++seconds) {
    const Offset offset = script.next_offset();
    script.seek(offset + 1);
    script.wire(Fetching{{{{"orders", 0}, offset}}, 500ms}).pass(1s);
    const FetchedRecord record{offset, script.wall_time()};
    script.wire(Fetched{{"orders", 0}, offset + 1, {{offset, offset, {record}}}}).wire(FetchAnswered{});
  }
  script.lose_events().receive(database());
  const ConsumerReport report = script.keep_up(5).diagnosed();
  EXPECT_EQ(report.verdict.state, State::unknown);
  EXPECT_EQ(time_of(report.handler_time, Cause::unknown, "lost_events"), 20s);
  EXPECT_LT(report.latency.value().max, 100ms);
}

TEST(Ranges, ASinkForMetricsIsNoCall) {
  Target statsd = peer("10.0.0.9:8125", 7);
  statsd.datagram = true;
  WireScript script;
  for (int i = 0; i < 20; ++i) script.keep_up(1).send(statsd);
  const ConsumerReport report = script.fetch(400ms, 0).diagnosed();
  EXPECT_EQ(time_of(report.handler_time, Cause::call, statsd.name), 0s);
  EXPECT_EQ(report.verdict.state, State::healthy);
}

TEST(Ranges, ARequestOnASocketThatIsClosedEndsThere) {
  WireScript script;
  script.keep_up(3).fetch(50ms, 1).send(database());
  script.wait(30ms).say(SocketReset{database().inode});
  for (int i = 0; i < 10; ++i) script.fetch(400ms, 0);
  const ConsumerReport report = script.fetch(50ms, 1).await(peer(database().name, 8), 5ms).fetch(50ms, 0).diagnosed();
  EXPECT_EQ(time_of(report.handler_time, Cause::call), 50ms);
  EXPECT_THAT(report.slow_work, ElementsAre());
}

TEST(Ranges, ACallThatNeverEndsIsStuckAtItsRecord) {
  WireScript script;
  script.keep_up(3).fetch(50ms, 1).send(database());
  const ConsumerReport report = script.wait(11s).diagnosed();
  EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.cause), std::tuple(State::stuck, Cause::call));
  EXPECT_EQ(std::tuple(report.partitions.at(0).position, report.partitions.at(0).records), std::tuple(103, 1));
}

TEST(Ranges, ItIsStuckEvenIfTheClientPausedBeforeHandingTheRecordOver) {
  WireScript script;
  script.fetch(50ms, 0).fetch(50ms, 1).prefetch();
  Target redis = cache();
  redis.protocol = Protocol::redis;
  script.wait(5ms).send(redis);
  EXPECT_EQ(script.wait(11s).diagnosed().verdict.state, State::stuck);
}

TEST(Ranges, AWaitThatTheKernelCannotSeeIsUnknownAndNotHealthy) {
  const ConsumerReport report = WireScript{}.keep_up(3).fetch(50ms, 1).wait(2s).fetch(50ms, 0).diagnosed();
  EXPECT_EQ(report.verdict.state, State::unknown);
  EXPECT_EQ(report.slow_work.at(0).causes.at(0).cause, Cause::unknown);
}

TEST(Ranges, RecordsThatComeLateToAnIdleConsumerStarveIt) {
  WireScript script;
  for (int i = 0; i < 10; ++i) script.fetch(450ms, 0).fetch(450ms, 1, 900ms).await(database(), 1ms);
  EXPECT_EQ(script.fetch(50ms, 0).diagnosed().verdict.state, State::starved);
}

TEST(Ranges, ATopicKeepsItsIdWithANoteUntilACommitFitsIt) {
  const ConsumerReport unnamed = WireScript{"id:abc"}.keep_up(3).fetch(50ms, 0).diagnosed();
  EXPECT_EQ(unnamed.partitions.at(0).partition.topic, "id:abc");
  EXPECT_TRUE(has_note(unnamed, "topic_name_unknown"));

  WireScript script{"id:abc"};
  script.keep_up(3).fetch(50ms, 1).await(database(), 1s).fetch(50ms, 0).wire(Committed{{{{"orders", 0}, 104}}});
  const ConsumerReport named = script.diagnosed();
  EXPECT_EQ(named.partitions.at(0).partition.topic, "orders");
  EXPECT_EQ(named.slow_work.at(0).ranges.at(0).partition.topic, "orders");
  EXPECT_FALSE(has_note(named, "topic_name_unknown"));
}

TEST(Ranges, ACommitPastWhatWasFetchedNamesNoTopic) {
  WireScript script{"id:abc"};
  script.keep_up(3).wire(Committed{{{{"audit", 0}, 9000}}});
  EXPECT_TRUE(has_note(script.diagnosed(), "topic_name_unknown"));
}

TEST(Ranges, OtherGroupsFailedCommitsAndQuotasAreNoted) {
  WireScript script;
  script.keep_up(1).wire(OtherGroup{GroupKind::streams}).wire(CommitFailed{"FENCED"}).wire(FetchAnswered{1s});
  const ConsumerReport report = script.diagnosed();
  for (const char* code : {"streams_group", "commit_failures", "throttled"})
    EXPECT_TRUE(has_note(report, code)) << code;
}

RC_GTEST_PROP(Ranges, TheRangeHoldsTheSlowRecordAndCausesAddUp, ()) {
  WireScript script;
  script.keep_up(2);
  std::vector<Offset> planted;
  for (int fetches = *rc::gen::inRange(1, 12); fetches > 0; --fetches) {
    const int count = *rc::gen::inRange(0, 5);
    script.fetch(1ms * *rc::gen::inRange(1, 400), count);
    for (Offset offset = script.next_offset() - count; offset < script.next_offset(); ++offset) {
      const bool is_slow = *rc::gen::inRange(0, 6) == 1;
      if (is_slow) planted.push_back(offset);
      script.await(database(), is_slow ? 1s + 1ms * offset : 2ms);
    }
  }
  const ConsumerReport report = script.fetch(50ms, 0).diagnosed();
  RC_ASSERT(report.slow_work.size() == planted.size());
  for (const SlowWork& stall : report.slow_work) {
    const Offset offset = (stall.time - 1s) / 1ms;
    RC_ASSERT(stall.ranges.at(0).first <= offset && offset <= stall.ranges.at(0).last && stall.records < 5U);
  }
  RC_ASSERT(std::chrono::abs(total_of(report.handler_time) - script.elapsed()) < 1ms);
}

}  // namespace
}  // namespace whylag::test
