// The agent's marks, and pauses.
#include "support/wire_script.h"

namespace whylag::test {
namespace {

using testing::ElementsAre;

constexpr Tid kVmThread{7};

class AgentScript : public Script {
 public:
  AgentScript() : Script(ProcessFound{"java", "/bin/java", false, std::nullopt, Runtime::jvm}) { poll(); }

  AgentScript& returned(Offset first, Offset last) {
    say(PollReturned{kClient});
    for (Offset offset = first; offset <= last; ++offset) also(offset);
    return *this;
  }
  AgentScript& reach(Offset offset, Duration call_time = {}) {
    say(RecordTaken{kClient, {"orders", 0}, offset, wall_time(), {}, {}, RecordTaken::Sight::reached}).pass(1us);
    if (call_time > 0s) call(database(), call_time);
    return *this;
  }
  AgentScript& end_loop() {
    say(LoopEnded{});
    return *this;
  }
};

std::vector<std::pair<Offset, Offset>> slow_offsets(const ConsumerReport& report) {
  std::vector<std::pair<Offset, Offset>> offsets;
  offsets.reserve(report.slow_work.size());
  for (const SlowWork& work : report.slow_work) offsets.emplace_back(work.ranges.at(0).first, work.ranges.at(0).last);
  return offsets;
}

void collect(Script& script, Duration time) {
  script.as(kVmThread, Role::collector).blocked_for(1ms, {.activity = Activity::futex}).pass(time);
  script.blocked_for({}, {.activity = Activity::futex, .in_progress = true, .is_interim = true}).as(kHandler);
}

TEST(RecordLoops, TheSlowTurnIsTheSlowRecord) {
  const ConsumerReport report = AgentScript{}.returned(1, 3).reach(1).reach(2, 1s).reach(3).end_loop().poll().report();
  EXPECT_THAT(slow_offsets(report), ElementsAre(std::pair{2, 2}));
  EXPECT_EQ(std::tuple(report.records, report.precision), std::tuple(3U, Precision::record));
}

TEST(RecordLoops, WorkAfterALoopThatOnlyCopiesIsTheWholeBatchs) {
  AgentScript script;
  script.returned(1, 3).reach(1).reach(2).reach(3).end_loop().call(database(), 1s).poll();
  const ConsumerReport report = script.report();
  EXPECT_THAT(slow_offsets(report), ElementsAre(std::pair{1, 3}));
  EXPECT_GE(report.latency->p50.value, 990ms);
}

TEST(RecordLoops, AFlushAfterRealWorkIsNotBlamedOnTheLastRecord) {
  AgentScript script;
  script.returned(1, 2).reach(1, 5ms).reach(2, 5ms).end_loop().call(cache(), 1s).poll();
  EXPECT_THAT(slow_offsets(script.report()), ElementsAre(std::pair{1, 2}));
}

TEST(RecordLoops, OtherPassesCountNothingTwice) {
  AgentScript script;
  script.returned(1, 2).reach(1).reach(2).end_loop().reach(1, 1s).reach(2, 5ms).end_loop().reach(1).reach(2).end_loop();
  const ConsumerReport report = script.poll().report();
  EXPECT_THAT(slow_offsets(report), ElementsAre(std::pair{1, 1}));
  EXPECT_EQ(report.records, 2U);
}

TEST(RecordLoops, AGlanceAtTheFirstRecordDoesNotBlameIt) {
  EXPECT_THAT(slow_offsets(AgentScript{}.returned(1, 3).reach(1, 1s).poll().report()), ElementsAre(std::pair{1, 3}));
}

TEST(Pauses, OneDuringACallIsNotThePeers) {
  AgentScript script;
  script.returned(1, 1).send(database()).pass(10ms);
  collect(script, 900ms);
  script.pass(10ms).blocked_for(920ms, {.activity = Activity::read, .target = database()}).receive(database());
  const Causes time = script.poll().handler_time();
  EXPECT_EQ(std::tuple(time_of(time, Cause::gc), time_of(time, Cause::call)), std::tuple(900ms, 20ms));
}

TEST(Pauses, NorIsItWithoutTheAgent) {
  WireScript script;
  script.keep_up(3).fetch(50ms, 1).send(database()).pass(10ms);
  collect(script, 900ms);
  script.blocked_for(910ms, {.activity = Activity::multiplex}).receive(database());
  const ConsumerReport report = script.fetch(50ms, 0).diagnosed();
  EXPECT_EQ(report.verdict.cause, Cause::gc);
  EXPECT_EQ(time_of(report.slow_work.at(0).causes, Cause::call), 10ms);
}

TEST(Pauses, AJvmThatASignalHasStoppedIsNotCollecting) {
  const Wait stopped{.activity = Activity::stopped, .uninterruptible = true};
  AgentScript script;
  script.returned(7, 7).as(kVmThread, Role::collector).blocked_for(1ms, {.activity = Activity::futex});
  script.blocked_for({}, {.activity = Activity::stopped, .in_progress = true, .is_interim = true});
  const Causes causes = script.as(kHandler).block(2s, stopped).handler_time();
  EXPECT_EQ(time_of(causes, Cause::gc), 0s);
  EXPECT_EQ(time_of(causes, Cause::stopped), 2s);
}

TEST(Pauses, ThreadsThatASignalHasStoppedAreNotWorkers) {
  const auto seems_to_hand_off = [](const Wait& wait) {
    AgentScript script;
    script.returned(1, 5).poll();
    script.as(kHelper).block(2s, wait).as(kHandler).blocked_for(2s, {.activity = Activity::multiplex});
    return has_doubt(script.report(), Doubt::handed_off);
  };
  EXPECT_FALSE(seems_to_hand_off({.activity = Activity::stopped, .uninterruptible = true}));
  EXPECT_TRUE(seems_to_hand_off({.activity = Activity::path, .uninterruptible = true}));
}

TEST(Pauses, BesideAPollerThatDoesItsOwnWorkOtherThreadsAreBackground) {
  for (const Activity activity : {Activity::stopped, Activity::path}) {
    WireScript script{"orders", Runtime::jvm};
    script.keep_up(5).as(kHelper).block(2s, {.activity = activity, .uninterruptible = true});
    script.as(kHandler).blocked_for(2s, {.activity = Activity::multiplex});
    const ConsumerReport report = script.fetch(50ms, 0).report();
    EXPECT_FALSE(has_doubt(report, Doubt::handed_off));
    EXPECT_EQ(time_of(report.handler_time, Cause::disk), 0s);
  }
}

TEST(JvmLocks, APollerThatTheJvmOrTheClientLocksOutIsNotAtRest) {
  for (const Role holder : {Role::runtime, Role::collector, Role::client_other}) {
    WireScript script{"orders", Runtime::jvm};
    script.as(kHelper, holder).block(1us, {.activity = Activity::futex}).as(kHandler);
    script.keep_up(5).fetch(50ms, 1).prefetch().block(2ms, woken_by(kHelper));
    const ConsumerReport report = script.await(database(), 2s).fetch(50ms, 0).diagnosed();
    EXPECT_THAT(slow_offsets(report), ElementsAre(std::pair{105, 105}));
    EXPECT_EQ(report.records, 6U);
  }
}

TEST(JvmLocks, APollerThatAwaitsItsWorkerSharesNoneOfTheCall) {
  WireScript script{"orders", Runtime::jvm};
  script.fetch(50ms, 0).fetch(50ms, 1);
  script.as(kHelper).call(database(), 1s).as(kHandler).blocked_for(1s, woken_by(kHelper));
  EXPECT_EQ(time_of(script.fetch(50ms, 0).diagnosed().handler_time, Cause::lock), 0s);
}

// Its fetches are answered while it works, so it is never seen to block in epoll.
TEST(JvmLocks, APollersSleepOutranksTheWaitOfAThreadThatItOnceWoke) {
  const Wait timed_out{.activity = Activity::futex, .futex = kLock, .timed = true};
  Script script{ProcessFound{"java", "/bin/java", false, "no hooks.", Runtime::jvm}};
  const TopicPartition partition{"orders", 0};
  const auto produced = std::chrono::floor<std::chrono::milliseconds>(script.wall_time());
  script.wire(StillMember{}).wire(Fetching{{{partition, 100}}, 500ms});
  script.wire(Fetched{partition, 101, {{100, 100, {{100, produced, {}}}}}}).wire(FetchAnswered{});
  script.as(kHelper).block(1us, woken_by(kHandler));
  script.as(kHandler).block(2s, timed_out).as(kHelper).blocked_for(2s, timed_out).as(kHandler);
  EXPECT_EQ(time_of(script.handler_time(), Cause::sleep), 2s);
}

TEST(Pauses, AVmThreadThatWaitsForACpuHasStoppedNothingYet) {
  AgentScript script;
  script.as(kVmThread, Role::collector).block(1s, {.activity = Activity::futex}, 50ms);
  script.blocked_for({}, {.activity = Activity::futex, .in_progress = true, .is_interim = true});
  script.as(kHandler).blocked_for(1050ms, {.activity = Activity::multiplex});
  EXPECT_EQ(time_of(script.handler_time(), Cause::gc), 0s);
}

}  // namespace
}  // namespace whylag::test
