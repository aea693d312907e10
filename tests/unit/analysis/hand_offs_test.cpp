// Records that leave the task that took them, for tasks that may not be seen.
#include "support/wire_script.h"

namespace whylag::test {
namespace {

State state_beside_hung_threads(std::uint32_t threads) {
  WireScript script{"orders", Runtime::jvm};
  for (int second = 0; second < 15; ++second) {
    for (int i = 0; i < 10; ++i) script.fetch(100ms, 1);
    for (std::uint32_t i = 0; i < threads; ++i) {
      const Wait hung{.activity = Activity::read, .target = peer(database().name, 10 + i), .in_progress = true};
      script.as(Tid{10 + i}).blocked_for(script.elapsed(), hung).as(kHandler);
    }
  }
  return script.diagnosed().verdict.state;
}

TEST(HandOffs, WorkersThatHungBeforeWhylagCameRuleOutHealthy) {
  EXPECT_EQ(state_beside_hung_threads(2), State::unknown);
}

TEST(HandOffs, OneThreadThatWaitsOnAPeerForGoodIsBackground) {
  EXPECT_EQ(state_beside_hung_threads(1), State::healthy);
}

TEST(HandOffs, WhenAllCallsCeaseItIsNotHealthyUntilTheyComeBack) {
  WireScript script{"orders", Runtime::jvm};
  script.keep_up(50);
  for (int i = 0; i < 90; ++i) script.fetch(100ms, 1);
  EXPECT_EQ(script.diagnosed().verdict.state, State::unknown);
  EXPECT_EQ(script.keep_up(200).diagnosed().verdict.state, State::healthy);
}

// A goroutine polls behind TLS, and calls the database for each record or does nothing that can be seen.
Script goroutine_behind_tls(bool calls, bool has_long_poll = false) {
  Script script{ProcessFound{"app", "/bin/app", false, "", Runtime::go, true, "use --tls."}};
  Target broker = peer(kBroker, 9);
  broker.protocol = Protocol::tls;
  Target config = peer("10.0.0.7:8500", 7);
  config.protocol = Protocol::http;
  script.poll().send(broker);
  for (Offset offset = 0; offset < 150; ++offset) {
    script.block(50ms, woken_by(kHelper));
    if (has_long_poll && offset % 50 == 0) script.receive(config).send(config);
    script.block(50ms, woken_by(kHelper)).take(offset);
    if (calls) script.send(database()).block(5ms, {.activity = Activity::multiplex}).receive(database());
    script.pass(10us).poll();
  }
  return script.block(50ms, woken_by(kHelper));
}

TEST(HandOffs, BehindTlsOnlyCallsShowThatAGoroutinesRecordsAreFinished) {
  EXPECT_EQ(goroutine_behind_tls(false).diagnosed().verdict.state, State::unknown);
  EXPECT_EQ(goroutine_behind_tls(true).diagnosed().verdict.state, State::healthy);
}

TEST(HandOffs, BehindTlsALongPollIsNotTheHandlers) {
  const ConsumerReport report = goroutine_behind_tls(true, true).diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy);
  EXPECT_EQ(time_of(report.handler_time, Cause::call, "10.0.0.7:8500"), 0s);
}

}  // namespace
}  // namespace whylag::test
