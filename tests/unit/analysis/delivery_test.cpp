// Why records come late to a handler that is idle.
#include "support/wire_script.h"

namespace whylag::test {
namespace {

using testing::HasSubstr;

struct Round {
  Duration gap{};
  Duration held{};
  Duration age{};  // of its record, when it is answered
  std::int32_t min_bytes = 1;
  Offset backlog = 0;
  Duration throttle{};
};

Verdict verdict_on(const Round& round) {
  const TopicPartition partition{"orders", 0};
  Script script;
  script.poll();
  for (Offset offset = 0; offset < 5; ++offset) {
    script.pass(round.gap).wire(Fetching{{{partition, offset}}, 2s, round.min_bytes}).pass(round.held);
    const auto made = std::chrono::floor<std::chrono::milliseconds>(script.wall_time() - round.age);
    script.wire(Fetched{partition, offset + 1 + round.backlog, {{offset, offset, {{offset, made, {}}}}}});
    script.wire(FetchAnswered{round.throttle}).blocked_for(round.gap + round.held, Script::on_queue());
    script.take(offset, round.age).pass(1ms).poll();
  }
  return script.diagnosed().verdict;
}

TEST(Delivery, EachDelayIsNamedByTheFetchesRhythm) {
  EXPECT_EQ(verdict_on({.held = 2s, .age = 1500ms, .min_bytes = 1 << 20}).target, "fetch_min_bytes");
  EXPECT_EQ(verdict_on({.gap = 1s, .held = 2ms, .age = 1h, .backlog = 900}).target, "fetch_backoff");
  EXPECT_EQ(verdict_on({.held = 1s, .age = 1h, .backlog = 900}).target, "broker");
  EXPECT_EQ(verdict_on({.gap = 1s, .held = 2ms, .age = 1h, .backlog = 900, .throttle = 1s}).target, "quota");
  EXPECT_EQ(verdict_on({.held = 400ms, .age = 3s}).target, "producer");
}

TEST(Delivery, WhatTheWireDoesNotShowHasNoTarget) {
  const Verdict verdict = verdict_on({.held = 1500ms, .age = 1s});
  EXPECT_EQ(std::tuple(verdict.state, verdict.target, verdict.more_consumers_help),
            std::tuple(State::starved, "", false));
}

TEST(Delivery, AnAnswerThatIsLongOnItsWayDoesNotBlameTheProducer) {
  EXPECT_EQ(verdict_on({.held = 3s, .age = 5s}).target, "broker");
}

TEST(Delivery, ABrokerThatHasFallenSilentDoesNotPassForAQuietTopic) {
  const TopicPartition partition{"orders", 0};
  Script script;
  script.poll().take(0).poll().wire(Fetching{{{partition, 1}}}).wire(Fetched{partition, 1, {}}).idle(20s);
  const Verdict verdict = script.diagnosed().verdict;
  EXPECT_EQ(std::tuple(verdict.state, verdict.target), std::tuple(State::stuck, "no_answer"));
  EXPECT_THAT(verdict.summary, HasSubstr("no answer from the broker 10.0.0.9:9092 for 20.0s"));
}

TEST(Delivery, AFetchWhoseAnswerMayHaveBeenLostIsNotUnanswered) {
  Script script;
  script.poll().take(0).poll().wire(Fetching{{{{"orders", 0}, 1}}}).wire(Fetched{{"orders", 0}, 1, {}});
  script.say(RingFull{kStart.monotonic + script.elapsed() + 20s}).idle(21s);
  EXPECT_EQ(script.diagnosed().verdict.state, State::unknown);
}

TEST(Delivery, ATransactionStarvesOnlyOnceItHasBeenOpenPastTheBudget) {
  for (const bool commits : {false, true}) {
    WireScript script;
    script.keep_up(2);
    for (Offset i = 0; i < 5; ++i) {
      const Offset end = script.next_offset() + (commits ? i : 0);
      script.wire(Fetching{{{{"orders", 0}, end}}, 500ms});
      script.wait(300ms).wire(Fetched{{"orders", 0}, end, {}, end + 9}).wire(FetchAnswered{});
    }
    EXPECT_EQ(script.diagnosed().verdict.target, commits ? "" : "open_transaction");
  }
}

TEST(Delivery, FetchingOneOffsetAgainAndAgainIsStuckUntilThatEnds) {
  for (const bool recovers : {false, true}) {
    WireScript script;
    script.keep_up(2);
    for (int i = 0; i < 30; ++i) script.fetch(400ms, 1).await(database(), 5ms).seek(102);
    if (recovers) script.keep_up(40);
    const Verdict verdict = script.diagnosed().verdict;
    EXPECT_EQ(verdict.state == State::stuck, !recovers);
    if (!recovers) {
      EXPECT_THAT(verdict.summary, HasSubstr("offset 102"));
    }
  }
}

}  // namespace
}  // namespace whylag::test
