// Pools whose records make no call, so that only a thread's rest shows a record's end.
#include <random>

#include "support/script.h"

namespace whylag::test::computing_pools {
namespace {

// The threads share a queue. Records come at these gaps, and each takes `work`.
ConsumerReport pool(const std::vector<Duration>& gaps, Duration work, std::size_t threads = 4) {
  Script script;
  std::vector<Duration> free_at(threads);
  script.poll();
  for (Offset offset = 0; const Duration gap : gaps) {
    script.as(kHandler).idle(gap).take(offset++).poll();
    const auto thread = std::ranges::min_element(free_at);
    const Duration now = script.elapsed();
    if (*thread < now)
      script.as(Tid{10 + static_cast<std::uint32_t>(thread - free_at.begin())})
          .blocked_for(now - *thread, woken_by(kHandler));
    *thread = std::max(*thread, now) + work;
  }
  script.as(kHandler).idle(10ms);
  for (std::uint32_t thread = 10; const Duration free : free_at) {
    const Wait last{.activity = free < script.elapsed() ? Activity::futex : Activity::runnable,
                    .futex = kLock,
                    .in_progress = true};
    script.as(Tid{thread++}).blocked_for(std::max(script.elapsed() - free, Duration{}), last);
  }
  return script.diagnosed();
}

std::vector<Duration> gaps_around(Duration mean, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<Duration> gaps(static_cast<std::size_t>(19s / mean));
  for (Duration& gap : gaps) gap = mean / 2 + mean * static_cast<int>(random() % 1000) / 1000;
  return gaps;
}

TEST(ComputingPools, RecordsThatOverlapAndAreEachWithinBudgetAreNotLate) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const ConsumerReport report = pool(gaps_around(300ms, seed), 400ms);
    EXPECT_THAT(report.verdict.state, testing::AnyOf(State::healthy, State::unknown)) << seed << report.verdict.summary;
    EXPECT_LT(report.latency.value().max, 450ms) << seed;
  }
}

TEST(ComputingPools, OneThatOverlapsWellWithinBudgetIsHealthy) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    const Verdict verdict = pool(gaps_around(80ms, seed), 90ms).verdict;
    EXPECT_EQ(verdict.state, State::healthy) << seed << verdict.summary;
  }
}

TEST(ComputingPools, OneThatNeverRestsIsSlowAndNotStuck) {
  const ConsumerReport report = pool(gaps_around(70ms, 1), 400ms);
  EXPECT_EQ(report.verdict.state, State::slow);
  EXPECT_EQ(report.verdict.cause, Cause::cpu);
  EXPECT_THAT(report.verdict.summary, testing::HasSubstr("no pause"));
  EXPECT_THAT(report.slow_work, testing::IsEmpty());
}

TEST(ComputingPools, ALoneWorkerWithAQueueIsSlowAndNotStuck) {
  const Verdict verdict = pool(gaps_around(300ms, 1), 450ms, 1).verdict;
  EXPECT_EQ(verdict.state, State::slow) << verdict.summary;
  EXPECT_EQ(verdict.cause, Cause::cpu);
}

}  // namespace
}  // namespace whylag::test::computing_pools
