#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/script.h"

namespace whylag::test {
namespace {

constexpr Tid kMainThread{3};

Wait in_epoll() { return {.activity = Activity::multiplex}; }
Wait timed_out() { return {.activity = Activity::futex, .futex = kLock, .timed = true}; }

TEST(HandlerTime, RunQueueTimeAfterAReplyIsNotChargedToThePeer) {
  const auto time = Script{}.take(7).call(database(), 20ms, 80ms).poll().handler_time();
  EXPECT_EQ(time_of(time, Cause::call, database().name), 20ms);
  EXPECT_EQ(time_of(time, Cause::cpu_wait, "contended"), 80ms);
}

TEST(HandlerTime, ThrottlingIsToldFromContention) {
  const auto time =
      Script{}.take(7).block(0ms, {.activity = Activity::runnable, .throttled = 70ms}, 80ms).handler_time();
  EXPECT_EQ(time_of(time, Cause::cpu_wait, "throttled"), 70ms);
  EXPECT_EQ(time_of(time, Cause::cpu_wait, "contended"), 10ms);
}

TEST(HandlerTime, ACpuThatStoodStillWasNotComputing) {
  Script script;
  script.take(7);
  for (int sample = 0; sample < 10; ++sample) script.pass(2 * CpuSample::kEvery).say(CpuSample{});
  const auto time = script.pass(400ms).say(CpuSample{}).poll().handler_time();
  EXPECT_EQ(time_of(time, Cause::cpu), 21 * CpuSample::kEvery);
  EXPECT_EQ(time_of(time, Cause::cpu_wait, "contended"), 400ms - CpuSample::kEvery);
}

TEST(HandlerTime, OnlyAThreadThatIsSampledCanShowAStandstillWithNoSample) {
  EXPECT_EQ(time_of(Script{}.take(7).pass(400ms).poll().handler_time(), Cause::cpu), 400ms);
  EXPECT_EQ(time_of(Script{}.take(7).say(CpuSample{}).pass(400ms).poll().handler_time(), Cause::cpu),
            CpuSample::kEvery);
}

TEST(HandlerTime, AGapFromARequestToItsReplyIsTheCallThoughItsWaitWasMissed) {
  Script script;
  script.take(7).say(CpuSample{}).send(database()).pass(900ms).receive(database()).poll();
  EXPECT_EQ(time_of(script.handler_time(), Cause::call, database().name), 900ms);
}

TEST(HandlerTime, LostSamplesAreNoStandstill) {
  const auto time = Script{}.take(7).pass(400ms).lose_events().say(CpuSample{}).poll().handler_time();
  EXPECT_EQ(time_of(time, Cause::unknown, "lost_events"), 400ms);
}

TEST(HandlerTime, ALongPollIsIdleEvenIfItBeganBeforeTheHooks) {
  EXPECT_EQ(time_of(Script{}.idle(5s).handler_time(), Cause::idle), 5s);
}

TEST(HandlerTime, AWaitFromBeforeTheWindowIsClippedToIt) {
  const auto time =
      Script{}.pass(1s).blocked_for(60s, {.activity = Activity::read, .target = database()}).poll().handler_time();
  EXPECT_EQ(total_of(time), 1s);
}

TEST(HandlerTime, OverlappingCallsShareAWaitInEpoll) {
  const auto time = Script{}
                        .take(7)
                        .send(database())
                        .send(cache())
                        .block(40ms, in_epoll())
                        .receive(cache())
                        .block(10ms, in_epoll())
                        .handler_time();
  EXPECT_EQ(time_of(time, Cause::call, database().name), 30ms);
  EXPECT_EQ(time_of(time, Cause::call, cache().name), 20ms);
}

TEST(HandlerTime, WaitingForTheRestOfAReplyIsTheSameCall) {
  const auto time =
      Script{}.take(7).send(database()).receive(database()).block(40ms, in_epoll()).receive(database()).handler_time();
  EXPECT_EQ(time_of(time, Cause::call), 40ms);
  EXPECT_EQ(time.at(0).count, 1);
}

TEST(HandlerTime, ASocketThatNeverAnswersIsNotWaitedOn) {
  Wait timer = in_epoll();
  timer.timeout = 50ms;
  const auto time = Script{}.take(7).send(cache()).poll().take(8).send(cache()).block(50ms, timer).handler_time();
  EXPECT_EQ(time_of(time, Cause::call), 0ms);
  EXPECT_EQ(time_of(time, Cause::sleep), 50ms);
}

TEST(HandlerTime, ATimedFutexWaitThatRunsOutIsASleep) {
  EXPECT_EQ(time_of(Script{}.take(7).block(1s, timed_out()).poll().handler_time(), Cause::sleep), 1s);
}

TEST(HandlerTime, TimeoutsThatEndInAWakeUpAreALock) {
  const auto time =
      Script{}.take(7).block(5ms, timed_out()).block(5ms, timed_out()).block(1ms, woken_by(kHelper)).handler_time();
  EXPECT_EQ(time_of(time, Cause::lock), 11ms);
}

TEST(HandlerTime, AHelperThatMakesTheCallPassesItOn) {
  const auto time = Script{}
                        .take(7)
                        .as(kHelper)
                        .call(database(), 30ms)
                        .as(kHandler)
                        .blocked_for(30ms, woken_by(kHelper))
                        .handler_time();
  EXPECT_EQ(time_of(time, Cause::call, database().name), 30ms);
}

TEST(HandlerTime, AnotherHandlersCallUnderALockIsALock) {
  Script script;
  script.take(7).as(kHelper).take(8, {}, 1).call(database(), 30ms).as(kHandler).blocked_for(30ms, woken_by(kHelper));
  EXPECT_EQ(time_of(script.handler_time(), Cause::lock, "call " + database().name), 30ms);
}

TEST(HandlerTime, ACommitIsFollowedThroughTwoOfTheClientsThreads) {
  Target coordinator = peer("10.0.0.9:9092", 9);
  coordinator.protocol = Protocol::kafka;
  Wait wait = woken_by(kMainThread);
  wait.waker_of_waker = kHelper;
  Script script;
  script.take(7).as(kMainThread, Role::client_main).block(0ms, timed_out());
  script.as(kHelper, Role::client_broker).send(coordinator, 8).pass(30ms).receive(coordinator, 8);
  const CauseTime call = script.as(kHandler).blocked_for(30ms, wait).handler_time().at(0);
  EXPECT_EQ(std::tie(call.target, call.kind, call.time), std::tuple("10.0.0.9:9092", "commit", 30ms));
}

TEST(HandlerTime, OnlyAnApplicationThreadThatExitsWasAWorker) {
  const auto hands_off_to = [](Role role) {
    Wait parked{.activity = Activity::futex, .futex = 0x7000};
    parked.waker = kHandler;
    Script script;
    script.as(kHelper, role).block(0ms, timed_out()).as(kHandler).poll().idle(20ms).take(7);
    script.as(kHelper, role).blocked_for(20ms, parked).as(kHandler).poll();
    script.as(kHelper, role).block(1s, timed_out()).say(ThreadExited{});
    const ConsumerReport report = script.as(kHandler).blocked_for(1s, Script::on_queue()).report();
    return report.evidence.is_pooled || has_doubt(report, Doubt::handed_off);
  };
  EXPECT_TRUE(hands_off_to(Role::application));
  EXPECT_FALSE(hands_off_to(Role::client_main));
}

TEST(HandlerTime, ParsingRunsFromAReadToTheNextUnrelatedIo) {
  const Wait disk{.activity = Activity::read, .target = file("/rates.json")};
  Script script;
  script.take(7)
      .pass(1ms)
      .say(FileRead{"/rates.json", 1 << 20})
      .pass(10ms)
      .block(100ms, disk)
      .pass(20ms)
      .send(database())
      .pass(5ms);
  const auto time = script.handler_time();
  EXPECT_EQ(time_of(time, Cause::disk, "/rates.json"), 100ms);
  EXPECT_EQ(time_of(time, Cause::parse, "/rates.json"), 30ms);
  EXPECT_EQ(time_of(time, Cause::cpu), 6ms);
}

TEST(HandlerTime, ASmallFileDoesNotExplainLongComputing) {
  const auto time = Script{}.take(7).say(FileRead{"/flag", 4000}).pass(500ms).handler_time();
  EXPECT_EQ(time_of(time, Cause::parse), 1ms);
  EXPECT_EQ(time_of(time, Cause::cpu), 499ms);
}

TEST(HandlerTime, AFullSocketBehindStdoutIsAPipe) {
  const Wait journal{.activity = Activity::write, .target = {Target::Type::local_socket, "/run/journal", 5, 1}};
  EXPECT_EQ(time_of(Script{}.take(7).block(1s, journal).handler_time(), Cause::pipe, "stdout"), 1s);
}

TEST(HandlerTime, AGapIsUnknownAndItsWorkIsNotListed) {
  const auto report = Script{}.take(7).pass(3s).lose_events().poll().report();
  EXPECT_EQ(time_of(report.handler_time, Cause::unknown, "lost_events"), 3s);
  EXPECT_TRUE(report.slow_work.empty());
  EXPECT_FALSE(report.latency);
}

void act_at_random(Script& script, Offset& offset) {
  const auto pick = [](int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); };
  const Duration time = std::chrono::microseconds{pick(300'000)};
  Wait wait{.activity = static_cast<Activity>(pick(11)), .futex = kLock, .timed = pick(2) == 0};
  wait.target = std::array{Target{}, Target{}, database(), file("/data")}.at(pick(4));
  if (pick(2) == 0) wait.waker = kHelper;
  switch (pick(10)) {
    case 0: script.poll(); break;
    case 1: script.poll().take(++offset, time * pick(20)); break;
    case 2: script.send(pick(2) == 0 ? database() : cache()); break;
    case 3: script.receive(database()); break;
    case 4: script.say(FileRead{"/data", 100'000}); break;
    case 5: script.pass(time); break;
    case 6: script.pass(time).lose_events().poll(); break;
    case 7: pick(2) == 0 ? script.wire(Joining{}) : script.wire(Assigned{}); break;
    default: script.block(time, wait, time / 7);
  }
}

RC_GTEST_PROP(HandlerTime, WhateverHappensTheCausesAddUp, ()) {
  Script script;
  script.poll();
  Offset offset = 0;
  for (int steps = *rc::gen::inRange(1, 200); steps > 0; --steps) act_at_random(script, offset);
  const ConsumerReport report = script.report();
  RC_ASSERT(total_of(report.handler_time) == script.elapsed());
  for (const SlowWork& work : report.slow_work) RC_ASSERT(total_of(work.causes) == work.time);
  if (report.latency) RC_ASSERT(total_of(report.latency->causes) <= report.latency->max + 1us);
}

}  // namespace
}  // namespace whylag::test
