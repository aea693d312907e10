#include "session/history.h"

#include <rapidcheck/gtest.h>

#include "support/picking.h"
#include "support/script.h"

namespace whylag::test {
namespace {

TEST(Periods, ANewOneForgetsWhatWasSlowAndKeepsWhatIsInHand) {
  Script script{Window::periodic};
  script.take(1).call(database(), 2s).poll().take(2).cut();
  const ConsumerReport report = script.call(database(), 50ms).poll().cut().consumers.at(0);
  EXPECT_EQ(std::tuple(report.records, report.latency->max, report.slow_work.size()), std::tuple(1U, 50ms, 0U));
  EXPECT_EQ(total_of(report.handler_time), 50ms);
}

RC_GTEST_PROP(History, PeriodsCutAnywhereAddUpToTheWholeWindow, ()) {
  Script whole;
  Script periodic{Window::periodic};
  session::History history{1h};
  for (Offset offset = 0, records = 1 + pick(16); offset < records; ++offset) {
    const Duration call = 1ms * (1 + pick(900));
    const Duration age = 1ms * pick(500);
    for (Script* script : {&whole, &periodic}) script->poll().idle(5ms).take(offset, age).call(database(), call);
    if (pick(2) == 0) history.add(periodic.cut());
  }
  history.add(periodic.poll().cut());
  const ConsumerReport expected = whole.poll().report();
  const ConsumerReport merged = history.last(1h).value().consumers.at(0);
  RC_ASSERT(merged.records == expected.records);
  RC_ASSERT(merged.latency->p95 == expected.latency->p95);
  RC_ASSERT(merged.slow_work.size() == expected.slow_work.size());
  for (const Cause cause : {Cause::call, Cause::idle, Cause::unknown}) {
    RC_ASSERT(time_of(merged.handler_time, cause) == time_of(expected.handler_time, cause));
    RC_ASSERT(std::chrono::abs(time_of(merged.latency->causes, cause) - time_of(expected.latency->causes, cause)) <
              1us);
  }
}

TEST(Periods, ALongWindowKeepsItsLatestRebalancesAndAllItsTimeWithinBounds) {
  Report whole;
  for (int i = 0; i < 20'000; ++i) {
    const Instant start{2s * i};
    Report period{.consumers = {{.rebalances = {{.start = start}}}}};
    period.consumers[0].lags = {{start}};
    period.consumers[0].tracks = {
        {kHandler, {{start, {Cause::cpu, {}, {}, 1s}}, {start + 1s, {Cause::idle, {}, {}, 1s}}}}};
    if (i % 10 != 9) period.consumers[0].rebalances.clear();
    session::extend(whole, period);
  }
  const ConsumerReport& consumer = whole.consumers.at(0);
  EXPECT_EQ(std::tuple(consumer.rebalances.size(), consumer.rebalances.back().start),
            std::tuple(1000U, Instant{39'998s}));
  EXPECT_LT(std::max(consumer.lags.size(), consumer.tracks.at(0).steps.size()), 10'000U);
  Duration time{};
  for (const Step& step : consumer.tracks[0].steps) time += step.what.time;
  EXPECT_EQ(time, 40'000s);
}

TEST(History, AFunctionKeepsItsSamplesHoweverManyStacksLeadToIt) {
  Script script{Window::periodic};
  script.take(1);
  for (int i = 0; i < 100; ++i) script.pass(20ms).say(CpuSample{{{"parse", "caller" + std::to_string(i)}}});
  session::History history{1h};
  history.add(script.cut());
  const SampledFunction top = history.last(1h).value().consumers.at(0).functions.at(0);
  EXPECT_EQ(std::tuple(top.name, top.samples, top.share), std::tuple("parse", 100U, 1.0));
}

TEST(History, AProcessThatExitedStaysForTheRetention) {
  Script script{Window::periodic};
  session::History history{1min};
  history.add(script.take(1).call(database(), 1s).say(ProcessExited{ExitReason::oom}).cut());
  const auto consumers_after = [&](int periods) {
    for (; periods > 0; --periods) history.add({{kStart.monotonic + script.pass(2s).elapsed() - 2s, {}}, 2s});
    return history.last(1h)->consumers;
  };
  EXPECT_EQ(consumers_after(25).at(0).exit->reason, ExitReason::oom);
  EXPECT_TRUE(consumers_after(15).empty());
}

TEST(History, WhatWasShedIsNotedInAReportThatReachesThatFar) {
  session::History history{15min};
  for (int i = 0; i < 60; ++i) history.add({{kStart.monotonic + i * 2s, kStart.wall + i * 2s}, 2s});
  ASSERT_TRUE(history.shed());
  EXPECT_EQ(history.last(5min).value().probe.notes.at(0).code, "memory_limit");
  EXPECT_TRUE(history.last(4s).value().probe.notes.empty());
}

}  // namespace
}  // namespace whylag::test
