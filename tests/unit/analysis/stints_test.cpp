// A pool's records, timed by its calls.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "support/wire_script.h"
#include "whylag/units.h"

namespace whylag::test::stints {
namespace {

Latency latency_of(Script& script) { return script.diagnosed().latency.value(); }

void expect_known(const Estimate& estimate, Duration truth) {
  EXPECT_TRUE(estimate.is_known()) << show(estimate);
  EXPECT_NEAR(to_seconds(estimate.value), to_seconds(truth), std::max(to_seconds(truth) / 10, 0.003));
}

TEST(Stints, ASecondCallThatIsSlowStaysWithItsRecordWhileOthersOvertakeIt) {
  WireScript script;
  const Target slow = peer(database().name, 11);
  for (int spike = 0; spike < 4; ++spike) {
    script.keep_up(20).fetch(50ms, 1).await(database(), 5ms).wait(3ms).send(slow);
    script.keep_up(20).wait(25ms).receive(slow).pass(10us);
  }
  const Latency latency = latency_of(script.keep_up(5).fetch(100ms, 0));
  expect_known(latency.p50, 5ms);
  expect_known(latency.p95, 5ms);
  expect_known(latency.p99, 1133ms);
}

TEST(Stints, ARecordWhoseCallHangsHasNoLatencyAndLendsNoneToOthers) {
  WireScript script;
  script.keep_up(20).fetch(50ms, 1).await(database(), 5ms).wait(3ms).send(peer(database().name, 11));
  const Latency latency = latency_of(script.keep_up(100).fetch(100ms, 0));
  expect_known(latency.p99, 5ms);
}

TEST(Stints, APoolThatNeverRestsHasOnlyALowerBound) {
  WireScript script;
  script.keep_up(20).fetch(50ms, 200).prefetch();
  for (int record = 0; record < 50; ++record) script.await(database(), 5ms).await(database(), 200ms);
  const Estimate p99 = latency_of(script.send(database())).p99;
  EXPECT_FALSE(p99.is_known());
  EXPECT_LE(p99.least, 50 * 206ms);
  EXPECT_THAT(show(p99), testing::StartsWith("at least "));
}

TEST(Stints, ARecordThatNeedsNoCallIsNotMadeLateByAnothers) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937 random{seed};
    WireScript script;
    for (int record = 0; record < 200; ++record) {
      script.fetch(300ms, 1);
      for (auto calls = random() % 3 == 0 ? 1 + random() % 3 : 0; calls > 0; --calls) script.await(database(), 5ms);
    }
    EXPECT_LT(latency_of(script.fetch(100ms, 0)).max, 20ms) << seed;
  }
}

TEST(Stints, RecordsThatNeededNoCallLeaveNoQueueBeforeAWorkerThatAwaitsEachRecord) {
  WireScript script;
  script.keep_up(20).fetch(25ms, 1).fetch(25ms, 1);
  for (int record = 0; record < 400; ++record) script.fetch(18ms, 1).await(database(), 6ms);
  const ConsumerReport report = script.fetch(100ms, 0).diagnosed();
  expect_known(report.latency.value().p95, 6ms);
  EXPECT_EQ(report.verdict.state, State::healthy) << report.verdict.summary;
}

TEST(Stints, AWorkerThatAwaitsEachRecordHasCaughtUpThoughItNeverRestsForLong) {
  WireScript script{"orders", Runtime::jvm};
  script.fetch(100us, 1).await(database(), 6ms);
  for (int record = 0; record < 400; ++record) script.fetch(18ms, 1).await(database(), 6ms);
  const Verdict verdict = script.diagnosed().verdict;
  EXPECT_EQ(verdict.state, State::healthy) << verdict.summary;
}

TEST(Stints, OneThatPausesAsBrieflyWhateverComesIsNotHealthyWithABacklog) {
  WireScript script{"orders", Runtime::jvm};
  for (int record = 0; record < 100; ++record) script.fetch(18ms, 1).await(database(), 6ms);
  for (int record = 0; record < 400; ++record) script.fetch(2ms, 1).fetch(12ms, 1).prefetch().await(database(), 6ms);
  EXPECT_NE(script.diagnosed().verdict.state, State::healthy);
}

RC_GTEST_PROP(Latencies, ThePercentilesOfTheBoundsHoldTheTrueOnes, ()) {
  const auto milliseconds = rc::gen::map(rc::gen::inRange(1, 5000), [](int each) { return Duration{each * 1ms}; });
  std::array<Latencies, 2> halves;
  Latencies truths;
  for (int left = *rc::gen::inRange(1, 300); left > 0; --left) {
    std::array times{*milliseconds, *milliseconds, *milliseconds};
    std::ranges::sort(times);
    const Estimate rough{times[*rc::gen::inRange(0, 3)], times[0],
                         left % 7 == 0 ? std::nullopt : std::optional{times[2]}};
    halves.at(left % 2).add(*rc::gen::inRange(0, 3) == 0 ? rough : Estimate::exactly(times[1]), 1);
    truths.add(Estimate::exactly(times[1]), 1);
  }
  halves[0].add(halves[1]);
  for (const std::uint64_t percent : {50, 95, 99}) {
    const auto [value, least, most] = halves[0].percentile(percent);
    const Duration truth = truths.percentile(percent).value;
    RC_ASSERT(least <= truth * 1.01 && truth <= most.value_or(truth) * 1.01);
  }
}

}  // namespace
}  // namespace whylag::test::stints
