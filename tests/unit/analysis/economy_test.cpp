// What is summed or joined to save time and memory must still add up.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/wire_script.h"

namespace whylag::test {
namespace {

CallsSummed calls_of(std::uint32_t count, Duration each, Duration runnable = {}) {
  return {database().inode, count, count * (each + runnable), count * each, count * runnable};
}

RC_GTEST_PROP(Economy, SummedCallsCountAsIfEachHadBeenTold, ()) {
  const auto count = *rc::gen::inRange<std::uint32_t>(1, 200);
  const Duration each = *rc::gen::inRange(5, 200) * 1us;
  const Duration runnable = *rc::gen::inRange(0, 20) * 1us;
  Script told;
  Script summed;
  told.take(7).call(database(), each);
  summed.take(7).call(database(), each).pass(count * (each + runnable)).say(calls_of(count, each, runnable));
  for (std::uint32_t call = 0; call < count; ++call) told.call(database(), each, runnable);
  const Causes expected = told.poll().handler_time();
  const Causes found = summed.poll().handler_time();
  RC_ASSERT(time_of(found, Cause::call, database().name) == time_of(expected, Cause::call, database().name));
  RC_ASSERT(time_of(found, Cause::cpu_wait) == time_of(expected, Cause::cpu_wait));
  const auto calls_in = [](const Causes& causes) {
    return std::ranges::find(causes, Cause::call, &CauseTime::cause)->count;
  };
  RC_ASSERT(calls_in(found) == calls_in(expected));
}

TEST(Economy, AStallAmongSummedCallsKeepsItsOwnPeerAndTime) {
  Script script;
  script.take(7).call(database(), 50us).pass(5ms).say(calls_of(100, 50us)).call(cache(), 2s).poll();
  const SlowWork stall = script.diagnosed().slow_work.at(0);
  EXPECT_EQ(time_of(stall.causes, Cause::call, cache().name), 2s);
  EXPECT_EQ(time_of(stall.causes, Cause::call, database().name), 5050us);
}

ClientState caught_up_at(Offset position) {
  return {.client = kClient,
          .group = "billing",
          .membership = ClientState::Membership::stable,
          .partitions = {{.partition = {"orders", 0}, .position = position, .end = position}}};
}

TEST(Economy, TheLastRecordBeforeTheHooksComeBackIsFinishedAndLate) {
  const AddressRange queue{kQueueFutex, kQueueFutex + 48};
  Script script;
  script.take(9)
      .say(HooksSuspended{})
      .say(QueueSampled{RecordTaken{kClient, {"orders", 0}, 10, script.wall_time()}, queue});
  script.pass(10us).say(QueueSampled{{}, queue}).idle(1s).say(caught_up_at(11)).idle(1s).say(QueueSampled{{}, queue});
  script.call(database(), 900ms).poll().idle(100ms).say(caught_up_at(12));
  const ConsumerReport report = script.idle(1s).say(PollReturned{kClient}).poll().idle(1s).diagnosed();
  EXPECT_EQ(report.partitions.at(0).position, 12);
  EXPECT_EQ(report.slow_work.at(0).ranges.at(0).last, 11);
  EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.target), std::tuple(State::slow, database().name));
}

TEST(Economy, ASlowCallAfterManyQuickRecordsIsLateAtOnce) {
  Script script{Window::periodic};
  for (Offset offset = 0; offset < 20; ++offset) script.take(offset).pass(5us).poll();
  script.idle(3s).cut();
  const Report period = script.take(20).call(database(), 900ms).poll().idle(1s).cut();
  EXPECT_GE(period.consumers.at(0).latency.value().max, 900ms);
}

TEST(Economy, AShortageOfMemoryFirstCostsNoRecordAndNoLag) {
  const auto report_after = [](bool is_short) {
    WireScript script;
    script.keep_up(3).fetch(50ms, 5000).await(database(), 5ms);
    if (is_short) script.say(MemoryShort{});
    return script.await(database(), 3s).diagnosed();
  };
  const ConsumerReport roomy = report_after(false);
  const ConsumerReport cramped = report_after(true);
  EXPECT_GT(roomy.partitions.at(0).records, 4000);
  EXPECT_EQ(cramped.partitions.at(0).records, roomy.partitions.at(0).records);
  EXPECT_EQ(std::tuple(cramped.records, cramped.verdict.state, cramped.verdict.target),
            std::tuple(roomy.records, roomy.verdict.state, database().name));
}

}  // namespace
}  // namespace whylag::test
