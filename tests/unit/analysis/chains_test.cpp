// A wait for another thread or a child is followed to its end, and only what was asked for is the handler's.
#include "support/wire_script.h"

namespace whylag::test::chains {
namespace {

using testing::HasSubstr;

constexpr Tid kSelector{3};
constexpr Tid kRefresher{4};

Wait on_future(Tid waker) { return {.activity = Activity::futex, .futex = 0x7000, .waker = waker}; }
Wait selecting(std::optional<Tid> waker = {}) { return {.activity = Activity::multiplex, .waker = waker}; }

Script with_a_record() {
  Script script;
  script.poll().idle(1s).take(1);
  return script;
}

Verdict verdict_after_poll(Script& script) { return script.as(kHandler).poll().idle(100ms).diagnosed().verdict; }

// The asker wakes the selector, which makes the call and wakes an executor, which completes the future.
void call_through_a_selector(Script& script, Tid asker, Duration time) {
  script.as(kSelector).blocked_for(500ms, selecting(asker)).send(database()).block(time, selecting());
  script.receive(database()).as(kHelper).blocked_for(time + 500ms, woken_by(kSelector));
  script.as(asker).blocked_for(time, on_future(kHelper));
}

TEST(Chains, AFutureBehindAnExecutorBehindASelectorIsTheCall) {
  Script script = with_a_record();
  call_through_a_selector(script, kHandler, 2s);
  const Verdict verdict = verdict_after_poll(script);
  EXPECT_EQ(std::tuple(verdict.cause, verdict.target), std::tuple(Cause::call, database().name));
}

TEST(Chains, ALockStaysALockWithItsHoldersCall) {
  Script script = with_a_record();
  script.as(kRefresher).blocked_for(1s, {.activity = Activity::sleep}).pass(1ms);
  call_through_a_selector(script, kRefresher, 2s);
  script.as(kHandler).blocked_for(2s, woken_by(kRefresher));
  const Verdict verdict = verdict_after_poll(script);
  EXPECT_EQ(std::tuple(verdict.cause, verdict.target), std::tuple(Cause::lock, "call " + database().name));
}

TEST(Chains, AWorkerThatWaitsForALockIsNotInTheQuickCallThatItMadeBefore) {
  Script script = with_a_record().call(database(), 20ms);
  script.as(kRefresher).blocked_for(1s, {.activity = Activity::sleep}).send(cache());
  script.as(kHelper).blocked_for(1s, woken_by(kHandler)).call(database(), 5ms).pass(800ms);
  script.as(kRefresher).blocked_for(805ms, {.activity = Activity::read, .target = cache()}).receive(cache());
  script.as(kHelper).blocked_for(800ms, woken_by(kRefresher)).as(kHandler).blocked_for(805ms, on_future(kHelper));
  const Verdict verdict = verdict_after_poll(script);
  EXPECT_EQ(std::tuple(verdict.cause, verdict.target), std::tuple(Cause::lock, "call " + cache().name));
}

TEST(Chains, TheSleepOfAThreadThatWasAskedIsTheHandlersSleep) {
  Script script = with_a_record();
  script.as(kHelper).blocked_for(1s, woken_by(kHandler)).call(database(), 5ms).block(2s, {.activity = Activity::sleep});
  script.as(kHandler).blocked_for(2005ms, on_future(kHelper));
  EXPECT_EQ(verdict_after_poll(script).cause, Cause::sleep);
}

TEST(Chains, ThreadsThatALibraryStartsForOneRecordAreNoWorkers) {
  Script script = with_a_record();
  for (const Tid own : {Tid{21}, Tid{22}, kRefresher}) script.say(ThreadStarted{own});
  script.pass(1ms).poll().as(kRefresher).call(cache(), 3s).as(kHandler).blocked_for(3s, Script::on_queue());
  EXPECT_EQ(time_of(script.handler_time(), Cause::call), 0s);
}

TEST(Chains, AThreadThatIsStartedForARecordWorksForIt) {
  Script script = with_a_record();
  for (const Tid earlier : {Tid{21}, Tid{22}}) script.say(ThreadStarted{earlier});
  script.say(ThreadStarted{kHelper}).as(kHelper).call(database(), 2s).say(ThreadExited{});
  script.as(kHandler).blocked_for(2s, on_future(kHelper));
  const Verdict verdict = verdict_after_poll(script);
  EXPECT_EQ(std::tuple(verdict.cause, verdict.target), std::tuple(Cause::call, database().name));
}

TEST(Chains, AChildsCallIsTheHandlersWhetherItEndsOrHangs) {
  constexpr Tid kChild{77};
  for (const bool hangs : {false, true}) {
    Script script = with_a_record();
    script.say(ChildFound{Pid{77}}).in_process(Pid{77}).as(kChild).send(database());
    script.block(12s, {.activity = Activity::read, .target = database(), .in_progress = hangs});
    if (!hangs) script.receive(database()).say(ProcessExited{});
    script.in_process(Pid{1}).as(kHandler);
    script.blocked_for(
        12s,
        {.activity = Activity::child, .in_progress = hangs, .waker = hangs ? std::nullopt : std::optional{kChild}});
    const Verdict verdict = hangs ? script.diagnosed().verdict : verdict_after_poll(script);
    EXPECT_EQ(std::tuple(verdict.state, verdict.cause, verdict.target),
              std::tuple(hangs ? State::stuck : State::slow, Cause::call, database().name));
  }
}

TEST(Chains, AWaitForRoomInItsOwnProducersBufferIsAProduce) {
  Target broker = peer("10.0.0.8:9092", 8);
  broker.protocol = Protocol::kafka;
  Script script;
  script.poll().as(kHelper, Role::client_broker).send(broker, 0).as(kHandler).idle(100ms).take(1);
  script.as(kHelper, Role::client_broker).pass(2s).blocked_for(2100ms, selecting()).receive(broker, 0);
  script.as(kHandler).blocked_for(2s, woken_by(kHelper));
  const Verdict verdict = verdict_after_poll(script);
  EXPECT_EQ(std::tuple(verdict.cause, verdict.target), std::tuple(Cause::call, broker.name));
  EXPECT_THAT(verdict.summary, HasSubstr("a produce to"));
}

TEST(Chains, AScheduledQueryOfTheHandlersOwnPeerIsBackground) {
  WireScript script{"orders", Runtime::jvm};
  const Target other_connection = peer(database().name, 11);
  script.keep_up(40).as(kRefresher).blocked_for(2s, {.activity = Activity::sleep});
  script.as(kHandler);
  script.fetch(50ms, 1).as(kRefresher).send(other_connection).as(kHandler);
  script.await(database(), 5ms);
  const Duration asked = script.elapsed();
  script.keep_up(30).as(kRefresher);
  script.blocked_for(script.elapsed() - asked, {.activity = Activity::read, .target = other_connection});
  script.receive(other_connection).as(kHandler);
  const ConsumerReport report = script.keep_up(10).fetch(50ms, 0).diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy);
  EXPECT_THAT(report.slow_work, testing::IsEmpty());
  EXPECT_NEAR(to_seconds(time_of(report.background, Cause::call, database().name)), 1.65, 0.02);
}

TEST(Chains, ThreadsThatWaitForOneAnothersLocksAreADeadlock) {
  Script script{ProcessFound{"java", "/bin/java", false, "no hooks.", Runtime::jvm, true}};
  const Stack stack{{"Accounts.transfer"}, false, Code{"Accounts.transfer", "Accounts.java", 12}};
  script.say(
      ClientState{.group = "billing", .membership = ClientState::Membership::stable, .poller = task_of(kHandler)});
  script.say(TaskSeen{task_of(kHandler), "listener-1", Duty::handling, Awaiting::lock, stack, 0, task_of(kHelper)});
  script.say(TaskSeen{task_of(kHelper), "auditor", Duty::unknown, Awaiting::lock, stack, 0, task_of(kHandler)});
  const Wait on_monitor{.activity = Activity::futex, .futex = kLock, .in_progress = true};
  script.as(kHelper).block(12s, on_monitor).as(kHandler).blocked_for(12s, on_monitor);
  const Verdict verdict = script.diagnosed().verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause), std::tuple(State::stuck, Cause::lock));
  EXPECT_THAT(verdict.summary, HasSubstr("It is a deadlock: listener-1, auditor each"));
}

Transfer on_stream(bool is_send, std::uint32_t number, bool has_ended = false) {
  Target pricing = peer("10.0.0.3:50051", 3);
  pricing.protocol = Protocol::grpc;
  return {is_send, pricing, {}, 0, {{number, has_ended}}};
}

TEST(Calls, OneOnASharedConnectionLastsUntilItsOwnStreamIsAnswered) {
  WireScript script;
  for (std::uint32_t stream = 1; stream < 200; stream += 2) {
    script.fetch(45ms, 1).say(on_stream(true, stream));
    if (stream == 161) script.say(on_stream(false, 101, true));
    if (stream != 101) script.wait(5ms).say(on_stream(false, stream, true));
    script.pass(10us);
  }
  const ConsumerReport report = script.fetch(50ms, 0).diagnosed();
  ASSERT_EQ(report.slow_work.size(), 1);
  EXPECT_NEAR(to_seconds(report.slow_work.front().time), 1.5, 0.01);
  EXPECT_EQ(report.slow_work.front().causes.at(0).target, "10.0.0.3:50051");
}

TEST(Calls, OneLastsUntilTheLastByteOfItsReply) {
  Target accounts = peer("10.0.0.4:80", 4);
  accounts.protocol = Protocol::http;
  WireScript script;
  for (int i = 0; i < 10; ++i) script.fetch(50ms, 1).await(accounts, 5ms);
  script.fetch(50ms, 1).await(accounts, 5ms).wait(1500ms).receive(accounts).pass(10us);
  const Verdict verdict = script.fetch(50ms, 0).diagnosed().verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause, verdict.target),
            std::tuple(State::slow, Cause::call, accounts.name));
}

}  // namespace
}  // namespace whylag::test::chains
