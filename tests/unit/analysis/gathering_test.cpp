// Records that are put aside for a later write.
#include "analysis/tasks/gathering.h"

#include <random>

#include "support/wire_script.h"

namespace whylag::test::gathering {
namespace {

Script& commit(Script& script) {
  Target broker = peer(kBroker, 9);
  broker.protocol = Protocol::kafka;
  script.as(kHelper, Role::client_broker)
      .send(broker, 8)
      .block(2ms, {.activity = Activity::multiplex})
      .receive(broker, 8);
  return script.as(kHandler).blocked_for(2ms, woken_by(kHelper));
}

// Each round takes 20 records in 2 s, and ends with a poll that runs out.
Script& gather(Script& script, Offset& offset, bool commits) {
  for (int i = 0; i < 20; ++i) script.idle(95ms).take(offset++).pass(10us).poll();
  script.idle(100ms).say(PollReturned{kClient}).call(database(), 10ms);
  return (commits ? commit(script) : script).poll();
}

TEST(Gathering, ARecordIsFinishedByTheWriteThatItWasGatheredFor) {
  for (const bool commits : {true, false}) {
    Script script;
    Offset offset = 0;
    script.poll();
    for (int round = 0; round < 9; ++round) gather(script, offset, commits);
    const ConsumerReport report = script.idle(10ms).diagnosed();
    EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.cause), std::tuple(State::slow, Cause::batching))
        << commits;
    EXPECT_NEAR(to_seconds(report.latency.value().p50.value), 1.0, 0.15) << commits;
    EXPECT_EQ(report.records, 180U);
  }
}

TEST(Gathering, ABatchThatNeverFillsIsStillLate) {
  Script script{Window::periodic};
  Offset offset = 0;
  script.poll();
  for (int round = 0; round < 4; ++round) gather(script, offset, true);
  script.idle(100ms).take(offset++).poll().cut();
  Report period = script.idle(20s).cut();
  diagnosis::diagnose(period.consumers, {}, 20s);
  EXPECT_EQ(period.consumers.at(0).verdict.cause, Cause::batching);
}

TEST(Gathering, ATimersRunOfOneCallForEachRecordIsTheirWrite) {
  WireScript script;
  for (int round = 0; round < 9; ++round) {
    for (int record = 0; record < 10; ++record) script.fetch(200ms, 1);
    script.wait(100ms);
    for (int record = 0; record < 10; ++record) script.await(database(), 3ms);
  }
  const Verdict verdict = script.fetch(200ms, 0).diagnosed().verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause), std::tuple(State::slow, Cause::batching)) << verdict.summary;
}

TEST(Gathering, ComputingIsNoWriteWhereEachRecordIsCommittedAsItComes) {
  for (const bool commits_each : {false, true}) {
    analysis::Gathering gathering;
    for (Instant start{1h}; start < Instant{1h + 10s}; start += 500ms) {
      for (const Instant came : {start, start + 100ms}) {
        gathering.on_records(came, commits_each ? 1 : 2);
        if (commits_each) gathering.on_commit(came + 5ms);
      }
      gathering.on_time({start + 200ms, start + 400ms}, Cause::cpu, 0);
      gathering.on_commit(start + 401ms);
    }
    EXPECT_EQ(gathering.is_established(), !commits_each);
  }
}

TEST(Gathering, AHandlerThatIgnoresMostRecordsGathersNone) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937 random{seed};
    Script script;
    script.poll();
    for (Offset offset = 0; offset < 300; ++offset) {
      script.idle(100ms).take(offset).pass(10us);
      if (random() % 10 == 0) script.call(database(), 10ms);
      script.poll();
    }
    const ConsumerReport report = script.idle(10ms).diagnosed();
    EXPECT_NE(report.verdict.state, State::slow) << seed;
    EXPECT_LT(report.latency.value().max, 20ms) << seed;
  }
}

}  // namespace
}  // namespace whylag::test::gathering
