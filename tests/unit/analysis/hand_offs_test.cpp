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

// The handler makes a call for each record, and starts a thread that waits for good. The first may do some work
// instead.
Verdict verdict_with_waiting_threads(bool does_first_work, Activity wait = Activity::sleep) {
  Script script;
  std::map<Tid, Duration> waiting_since;
  script.poll().idle(1s);
  for (std::uint32_t i = 0; i < 150; ++i) {
    const Tid started{100 + i};
    script.take(i).call(cache(), 2ms).say(ThreadStarted{started}).poll();
    if (does_first_work && i < 10) {
      script.as(started).call(database(), 5ms).say(ThreadExited{}).as(kHandler);
    } else {
      waiting_since[started] = script.elapsed();
    }
    script.idle(100ms);
  }
  for (const auto& [thread, since] : waiting_since)
    script.as(thread).blocked_for(script.elapsed() - since, {.activity = wait, .in_progress = true});
  return script.as(kHandler).diagnosed().verdict;
}

TEST(HandOffs, TimersThatAHandlerStartsBesideItsWorkAreNoWorkers) {
  EXPECT_EQ(verdict_with_waiting_threads(false).state, State::healthy);
}

TEST(HandOffs, ThreadsThatSleepWhereOthersLikeThemWorkedAreLateWorkers) {
  const Verdict verdict = verdict_with_waiting_threads(true);
  EXPECT_NE(verdict.state, State::healthy);
  EXPECT_EQ(verdict.cause, Cause::sleep);
}

TEST(HandOffs, AThreadThatShouldEndWithItsRecordIsNotIdleOnACondition) {
  EXPECT_NE(verdict_with_waiting_threads(true, Activity::futex).state, State::healthy);
}

TEST(HandOffs, WhenAllCallsCeaseItIsNotHealthyUntilTheyComeBack) {
  Script script{Window::periodic};
  Offset offset = 0;
  Duration last_call{};
  const auto next_period = [&](bool does_worker_call) {
    for (int i = 0; i < 20; ++i) {
      script.take(offset++).pass(10us).poll();
      if (does_worker_call) {
        script.as(kHelper).blocked_for(script.elapsed() - last_call, woken_by(kHandler)).call(database(), 10ms);
        last_call = script.elapsed();
      }
      script.as(kHandler).pass(does_worker_call ? 90ms : 100ms).blocked_for(100ms, Script::on_queue());
    }
    const Wait waiting{.activity = Activity::futex, .futex = kLock, .in_progress = true, .is_interim = true};
    Report period = script.as(kHelper).blocked_for(script.elapsed() - last_call, waiting).as(kHandler).cut();
    diagnosis::diagnose(period.consumers, {}, 2s);
    return period.consumers.at(0).verdict;
  };
  script.poll().idle(100ms);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(next_period(true).state, State::healthy) << i;
  for (int i = 0; i < 30; ++i) EXPECT_NE(next_period(false).state, State::healthy) << i;
  for (int i = 0; i < 5; ++i) next_period(true);
  EXPECT_EQ(next_period(true).state, State::healthy);
}

TEST(HandOffs, OneLateCallDoesNotHideASaturatedPool) {
  WireScript script{"orders", Runtime::jvm};
  std::array sockets{database(), peer(database().name, 11)};
  for (std::uint32_t i = 0; i < 102; ++i) {
    Target& socket = sockets.at(i % 2);
    socket.protocol = Protocol::postgres;
    if (i >= 2) script.fetch(50ms, 1);
    script.as(Tid{2 + i % 2});
    if (i >= 2) script.blocked_for(i == 2 ? 50ms : 100ms, {.activity = Activity::read, .target = socket});
    script.receive(socket).pass(i == 4 ? 3ms : 0ms).send(socket).as(kHandler);
  }
  const ConsumerReport report = script.diagnosed();
  EXPECT_EQ(report.verdict.state, State::slow);
  EXPECT_GT(time_of(report.handler_time, Cause::call, database().name), script.elapsed() * 0.9);
}

TEST(HandOffs, ARecordThatComesWhileItsWorkerRunsATimersJobIsNoBackground) {
  constexpr Tid kTimer{3};
  Script script;
  script.poll();
  for (Offset offset = 0; offset < 10; ++offset) {
    const bool is_slow = offset == 9;
    script.as(kHandler).idle(600ms).take(offset).poll();
    if (is_slow) script.as(kTimer).blocked_for(600ms, {.activity = Activity::sleep});
    script.as(kHelper).blocked_for(600ms, woken_by(is_slow ? kTimer : kHandler));
    script.say(RecordHanded{RecordTaken{kClient, {"orders", 0}, offset}}).call(database(), is_slow ? 1500ms : 20ms);
  }
  const ConsumerReport report = script.as(kHandler).blocked_for(1500ms, Script::on_queue()).report();
  EXPECT_THAT(report.background, testing::IsEmpty());
  EXPECT_GT(time_of(report.handler_time, Cause::call), 1500ms);
}

// A goroutine polls behind TLS, and calls the database for each record or does nothing that can be seen.
Script goroutine_behind_tls(bool calls, bool has_long_poll = false) {
  Script script{ProcessFound{"app", "/bin/app", false, std::nullopt, Runtime::go, true, "use --tls."}};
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

TEST(HandOffs, BehindTlsARecordThatHasBeenTakenNoLongerWaitsForDelivery) {
  const analysis::Settings settings{{}, kStart};
  analysis::Context context{settings, kStart.monotonic};
  const analysis::Accountant books{context};
  const Instant made = kStart.monotonic + 1s;
  const analysis::Record record{.partition = {"orders", 0}, .first_seen = made + 2ms};
  Duration undelivered{};
  for (const auto& part :
       books.waits_of(record, analysis::kPool, made, {made + 3s, made + 4s}, analysis::reason::unknown))
    undelivered += part.if_idle.cause == Cause::delivery ? part.time.length() : 0s;
  EXPECT_EQ(undelivered, 2ms);
}

TEST(HandOffs, BehindTlsALongPollIsNotTheHandlers) {
  const ConsumerReport report = goroutine_behind_tls(true, true).diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy);
  EXPECT_EQ(time_of(report.handler_time, Cause::call, "10.0.0.7:8500"), 0s);
}

}  // namespace
}  // namespace whylag::test
