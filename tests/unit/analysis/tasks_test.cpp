// What is read from a process's memory: its tasks, and its clients' state.
#include "support/loop_script.h"
#include "support/wire_script.h"

namespace whylag::test::read_tasks {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Membership = ClientState::Membership;

Code debit() { return {"Accounts.debit", "Accounts.java", 88}; }
Stack in_debit() { return {{"read", "Accounts.debit (Accounts.java:88)"}, false, debit()}; }

ClientState member_at(Offset position, TaskId poller, std::int32_t partition = 0) {
  return {.client = ClientHandle{100U + partition},
          .group = "billing",
          .client_id = "consumer",
          .membership = Membership::stable,
          .partitions = {{.partition = {"orders", partition}, .position = position, .end = position}},
          .poller = poller};
}

PartitionLag partition(const ConsumerReport& report, std::int32_t number) {
  return *std::ranges::find(report.partitions, TopicPartition{"orders", number}, &PartitionLag::partition);
}

TEST(Tasks, APartitionThatIsLeftInAFetchSessionIsNotTheConsumers) {
  Script script;
  ClientState state = member_at(7, {});
  state.client = kClient;
  for (Offset offset = 100; offset < 120; ++offset) {
    script.poll().wire(Fetching{{{{"orders", 0}, 7}, {{"orders", 1}, 100}}, 500ms}).idle(300ms);
    script.wire(Fetched{{"orders", 0}, 7, {}, 7});
    script.wire(Fetched{{"orders", 1}, offset + 1, {{offset, offset, {{offset, script.wall_time()}}}}, offset + 1});
    script.wire(FetchAnswered{}).say(state).say(PollReturned{kClient});
  }
  const ConsumerReport report = script.poll().diagnosed();
  EXPECT_EQ(report.partitions.size(), 1);
  EXPECT_EQ(report.verdict.state, State::healthy);
}

// Its listener asked the database four minutes before whylag came.
Script hung_jvm() {
  Script script{ProcessFound{"java", "/bin/java", false, "no hooks.", Runtime::jvm, true}};
  ClientState state = member_at(512, task_of(kHandler), 1);
  state.last_poll = kStart.monotonic - 241s;
  script.say(CallFound{database(), kStart.monotonic - 240s}).say(state);
  script.say(TaskSeen{task_of(kHandler), "listener-1", Duty::handling, Awaiting::unknown, in_debit()});
  script.block(5s, {.activity = Activity::read, .target = database(), .in_progress = true});
  return script;
}

TEST(ReadTasks, AHangFromBeforeWhylagCameHasItsAgePeerAndLine) {
  const ConsumerReport report = hung_jvm().diagnosed();
  EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.cause, report.verdict.target, report.verdict.code),
            std::tuple(State::stuck, Cause::call, database().name, debit()));
  EXPECT_THAT(report.verdict.summary, HasSubstr("4m05s, at orders/1 offset 511 or just before"));
  EXPECT_THAT(report.verdict.summary, HasSubstr("listener-1"));
  EXPECT_EQ(partition(report, 1).state, PartitionState::blocked);
  EXPECT_EQ(report.slow_work.at(0).stack, in_debit());
}

TEST(ReadTasks, AHandlersRowHasItsPartitionsAndItsLastPoll) {
  const TaskReport task = hung_jvm().report().tasks.at(0);
  EXPECT_EQ(std::tuple(task.name, task.last_poll, task.code), std::tuple("listener-1", 246s, debit()));
  EXPECT_THAT(task.partitions, ElementsAre(TopicPartition{"orders", 1}));
  EXPECT_EQ(time_of(task.causes, Cause::call, database().name), 5s);
}

TEST(ReadTasks, AThreadThatHandlesNoRecordsIsNeverBlamed) {
  LoopScript script{Seen::by_hooks};
  script.as(kHelper).say(CallFound{cache(), kStart.monotonic - 240s});
  script.say(TaskSeen{task_of(kHelper), "reporter", Duty::unknown, Awaiting::unknown, in_debit()}).as(kHandler);
  script.run(12s).as(kHelper).blocked_for(12s, {.activity = Activity::read, .target = cache(), .in_progress = true});
  EXPECT_EQ(script.as(kHandler).diagnosed().verdict.state, State::healthy);
}

ConsumerReport goroutine_found_asleep(bool is_one_sleep) {
  const TaskId claim = light_task(7);
  WireScript script{"orders", Runtime::go};
  ClientState state = member_at(101, {});
  state.partitions.front().handler = claim;
  script.say(state).say(TaskSeen{claim, "goroutine 7", Duty::polling});
  script.fetch(50ms, 1);
  for (Duration slept{}; slept < 12s; slept += 500ms) {
    script.say(
        TaskSeen{claim, "goroutine 7", Duty::handling, Awaiting::timer, in_debit(), 0, {}, is_one_sleep ? slept : 0s});
    script.fetch(500ms, 0);
  }
  return script.diagnosed();
}

TEST(ReadTasks, AGoroutineThatStandsStillInATimerIsStuckInASleep) {
  const Verdict verdict = goroutine_found_asleep(true).verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause, verdict.code), std::tuple(State::stuck, Cause::sleep, debit()));
}

TEST(ReadTasks, OneThatIsFoundInAnotherSleepEachTimeIsNot) {
  EXPECT_NE(goroutine_found_asleep(false).verdict.state, State::stuck);
}

TEST(ReadTasks, ACoroutineThatIsBehindAndFoundInAnotherSleepEachTimeIsSlowInThem) {
  const TaskSeen asleep{light_task(7), "Task-1", Duty::handling, Awaiting::timer, in_debit()};
  WireScript script;
  script.say(TaskSeen{asleep.task, "Task-1", Duty::polling});
  script.fetch(50ms, 0);
  for (Duration age = 1s; age < 6s; age += 1s) {
    script.fetch(1ms, 20, age);
    for (int reading = 0; reading < 6; ++reading) script.say(asleep).block(500ms, {.activity = Activity::multiplex});
  }
  const Verdict verdict = script.diagnosed().verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause), std::tuple(State::slow, Cause::sleep)) << verdict.summary;
}

TEST(ReadTasks, AServerAndAJobThatWereStartedAlikeAreNoPoolWithABacklog) {
  constexpr Tid kServer{7};
  constexpr Tid kJob{8};
  Stack started_alike = in_debit();
  started_alike.entry = "repeat";
  Target clients = peer("10.0.0.5:8080", 5);
  clients.accepted = true;
  LoopScript script{Seen::by_hooks};
  for (const Tid thread : {kServer, kJob})
    script.say(TaskSeen{task_of(thread), "background", Duty::unknown, Awaiting::unknown, started_alike});
  script.calls_take(100us);
  for (int round = 0; round < 10; ++round) {
    const Duration began = script.elapsed();
    const Duration time = script.run(700ms).elapsed() - began;
    script.as(kServer).blocked_for(time, {.activity = Activity::read, .target = clients});
    script.as(kJob).blocked_for(time, {.activity = Activity::sleep}).as(kHandler);
  }
  const ConsumerReport report = script.diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy) << report.verdict.summary;
  EXPECT_THAT(report.slow_work, testing::IsEmpty());
}

TEST(ReadTasks, AJobWhoseQueriesFollowRecordsOnlyAsOftenAsNotIsNotBlamed) {
  TaskSeen job{light_task(9), "goroutine 9", Duty::unknown, Awaiting::peer, in_debit(), database().inode};
  WireScript script{"orders", Runtime::go};
  script.fetch(100ms, 1).fetch(100ms, 0).send(database());
  script.fetch(200ms, 0).say(job).receive(database());
  job.has_ended = true;
  script.say(job);
  for (int query = 0; query < 25; ++query)
    script.fetch(100ms, 1).prefetch().wait(query % 5 < 3 ? 10ms : 50ms).await(database(), 1ms);
  script.fetch(100ms, 1).prefetch().wait(10ms).send(database());
  for (int record = 0; record < 15; ++record) script.fetch(100ms, 1);
  script.receive(database());
  const ConsumerReport report = script.fetch(100ms, 1).fetch(100ms, 0).diagnosed();
  EXPECT_THAT(report.verdict.state, testing::AnyOf(State::healthy, State::unknown));
  EXPECT_THAT(report.slow_work, testing::IsEmpty());
}

TEST(ReadTasks, AGrpcCallBehindTlsIsNotToTheBroker) {
  const auto over_tls = [](Target target) {
    target.protocol = Protocol::tls;
    return target;
  };
  const TaskId claim = light_task(7);
  ClientState state = member_at(101, {});
  state.partitions.front().handler = claim;
  state.broker_ports = {9093};
  WireScript script{"orders", Runtime::go};
  script.say(state).say(TaskSeen{claim, "goroutine 7", Duty::polling});
  script.await(over_tls(peer("10.0.0.3:443", 3)), 5ms).await(over_tls(peer("10.0.0.9:9093", 9)), 5ms).fetch(50ms, 1);
  script.send(over_tls(peer("10.0.0.3:443", 3))).pass(1ms).send(over_tls(peer("10.0.0.9:9093", 9)));
  TaskSeen handler{claim, "goroutine 7", Duty::handling, Awaiting::peer, in_debit()};
  handler.protocol = Protocol::grpc;
  for (; handler.still_for < 12s; handler.still_for += 500ms) {
    script.say(handler);
    script.fetch(500ms, 0);
  }
  const Verdict verdict = script.diagnosed().verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.target), std::tuple(State::stuck, "10.0.0.3:443"));
  EXPECT_EQ(verdict.code, debit());
}

TEST(ReadState, APartitionThatWasPausedBeforeWhylagCameRulesOutHealthy) {
  LoopScript script{Seen::by_hooks};
  ClientState state = member_at(40, {}, 2);
  state.partitions.front().is_paused = true;
  for (int i = 0; i < 12; ++i) script.run(1s).say(state);
  const ConsumerReport report = script.diagnosed();
  EXPECT_EQ(report.verdict.state, State::unknown);
  EXPECT_EQ(partition(report, 2).state, PartitionState::paused);
  EXPECT_EQ(partition(report, 0).state, PartitionState::caught_up);
}

// A JVM whose wire shows nothing. Its client's position moves as each poll returns.
class TlsScript : public Script {
 public:
  TlsScript() : Script(ProcessFound{"java", "/bin/java", false, "no hooks.", Runtime::jvm, true, "use --tls."}) {
    say(state_).block(10ms, {.activity = Activity::multiplex}).receive(broker()).say(state_);
  }

  TlsScript& handle(int records, Duration each, std::chrono::milliseconds skew = {}) {
    for (; records > 0; --records) {
      send(broker()).block(100ms, {.activity = Activity::multiplex}).receive(broker());
      ClientState::Partition& read = state_.partitions.front();
      const Offset offset = (*read.position)++;
      read.end = read.position;
      read.batches = {{offset, offset, wall_time() + skew, wall_time() + skew}};
      state_.last_poll = kStart.monotonic + elapsed();
      pass(2ms).send(database()).pass(1ms).say(state_);
      pass(each - 1ms).blocked_for(each, {.activity = Activity::read, .target = database()}).receive(database());
    }
    return *this;
  }

  TlsScript& poll_in_vain(Duration time, bool is_answered) {
    for (; time > 0s; time -= 500ms) {
      send(broker()).block(500ms, {.activity = Activity::multiplex}).receive(broker());
      state_.partitions.front().fetch_epoch += is_answered ? 1 : 0;
      state_.last_poll = kStart.monotonic + elapsed();
      say(state_);
    }
    return *this;
  }

  // Of the last record.
  TlsScript& commit(Duration time) {
    send(broker(10))
        .pass(100ms)
        .say(TaskSeen{task_of(kHandler),
                      "main",
                      Duty::handling,
                      Awaiting::unknown,
                      {{"EPoll.wait", "KafkaConsumer.commitSync"}}});
    pass(time - 100ms).blocked_for(time, {.activity = Activity::multiplex}).receive(broker(10));
    return *this;
  }

  // It takes the next records and seeks back, again and again. One reading falls in between.
  TlsScript& retry(Duration time) {
    ClientState::Partition& read = state_.partitions.front();
    const Offset bad = *read.position;
    for (Duration left = time; left > 0s; left -= 100ms) {
      send(broker()).block(80ms, {.activity = Activity::multiplex}).receive(broker());
      state_.last_poll = kStart.monotonic + elapsed();
      read.end = *read.end + 1;
      read.position = left == 1s ? read.end : bad;
      say(state_).call(database(), 20ms);
    }
    return *this;
  }

  TlsScript& gain_partition() {
    state_.partitions.push_back({.partition = {"orders", 1}, .position = 40, .end = 40});
    return *this;
  }

 private:
  static Target broker(std::uint64_t socket = 9) {
    return {Target::Type::network, "10.0.0.9:9093", socket, -1, Protocol::tls};
  }

  ClientState state_ = member_at(100, task_of(kHandler));
};

TEST(ReadState, BehindTlsAPositionAndAThreadsWaitsGiveTheSlowRecord) {
  const ConsumerReport report = TlsScript{}.handle(20, 5ms).handle(1, 2s).handle(20, 5ms).diagnosed();
  EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.target), std::tuple(State::slow, database().name));
  const OffsetRange range = report.slow_work.at(0).ranges.at(0);
  EXPECT_EQ(std::pair(range.first, range.last), std::pair(120L, 120L));
  EXPECT_EQ(report.group, "billing");
}

TEST(ReadState, BehindTlsAConsumerThatKeepsUpIsHealthy) {
  EXPECT_EQ(TlsScript{}.handle(60, 5ms).diagnosed().verdict.state, State::healthy);
}

TEST(ReadState, BehindTlsRecordsFromTheFutureAreTimedByTheirTurns) {
  const ConsumerReport report = TlsScript{}.handle(60, 5ms, 60s).diagnosed();
  EXPECT_EQ(report.verdict.state, State::unknown);
  EXPECT_TRUE(report.latency.value().p50.is_known());
  EXPECT_NEAR(to_seconds(report.latency.value().p50.value), 0.007, 0.003);
}

TEST(ReadState, BehindTlsAQuietPartitionIsCaughtUpOnlyWhileItsFetchesAreAnswered) {
  const Verdict answered = TlsScript{}.poll_in_vain(6s, true).diagnosed().verdict;
  EXPECT_EQ(answered.state, State::healthy) << answered.summary;
  EXPECT_EQ(TlsScript{}.poll_in_vain(6s, false).diagnosed().verdict.state, State::unknown);
}

TEST(ReadState, BehindTlsAWaitForACommitIsACallAndNotAPoll) {
  const Causes time = TlsScript{}.handle(5, 5ms).commit(2s).handle(5, 5ms).handler_time();
  EXPECT_EQ(time_of(time, Cause::call, "10.0.0.9:9093"), 2s);
}

TEST(ReadState, BehindTlsAPositionThatIsOnceSeenPastABadRecordIsNoProgress) {
  const Verdict verdict = TlsScript{}.handle(5, 5ms).retry(12s).diagnosed().verdict;
  EXPECT_EQ(verdict.state, State::stuck) << verdict.summary;
  EXPECT_THAT(verdict.summary, HasSubstr("offset 105"));
}

TEST(ReadState, BehindTlsANewPartitionsUnseenRecordsRuleOutHealthy) {
  EXPECT_EQ(TlsScript{}.handle(30, 5ms).gain_partition().handle(5, 5ms).diagnosed().verdict.state, State::unknown);
}

TEST(ReadState, AGoProgramsBrokerIsNoPeerThoughAReadOnceBlockedOnIt) {
  const Target broker{Target::Type::network, "10.0.0.9:9093", 9, -1, Protocol::tls};
  const Target coordinator{Target::Type::network, "10.0.0.9:9093", 10, -1, Protocol::tls};
  Script script{ProcessFound{"app", "/bin/app", false, "no hooks.", Runtime::go, true}};
  script.block(10us, {.activity = Activity::read, .target = broker});
  for (int i = 0; i < 40; ++i) {
    script.send(coordinator).receive(coordinator);
    script.send(broker).block(100ms, {.activity = Activity::multiplex}).receive(broker);
  }
  EXPECT_LT(time_of(script.handler_time(), Cause::call), 1ms);
}

std::vector<ConsumerReport> silent_loop(Duration brokers_silent_for) {
  Script script{ProcessFound{"node", "/bin/node", false, "no hooks.", Runtime::other, true}};
  script.say(CallFound{database(), kStart.monotonic - 60s});
  for (const std::uint64_t socket : {8, 9})
    script.say(CallFound{peer(kBroker, socket), kStart.monotonic - brokers_silent_for, false});
  return script.block(8s, {.activity = Activity::multiplex, .in_progress = true}).reports();
}

TEST(SilentLoop, TheRequestAfterWhichItsBrokersHeardNoMoreIsItsStall) {
  const Stall stall = silent_loop(61s).at(0).evidence.stalls.at(0);
  EXPECT_EQ(std::tuple(stall.time, stall.causes.at(0).target), std::tuple(68s, database().name));
}

TEST(SilentLoop, ARequestAtAnotherTimeIsNot) { EXPECT_THAT(silent_loop(600s), testing::IsEmpty()); }

}  // namespace
}  // namespace whylag::test::read_tasks
