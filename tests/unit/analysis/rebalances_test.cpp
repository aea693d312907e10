#include "support/wire_script.h"

namespace whylag::test {
namespace {

constexpr AssignmentSet kRevoked{kClient, true};
constexpr AssignmentSet kGranted{kClient, false};

Assigned assigned(std::int32_t generation, const std::vector<std::int32_t>& numbers) {
  Assigned fact{generation, {}};
  for (const std::int32_t number : numbers) fact.partitions.push_back({"orders", number});
  return fact;
}

TEST(Rebalances, AClientThatStopsFetchingOnceItIsToldWaitsForTheRebalance) {
  WireScript script{"orders", Runtime::go};
  script.keep_up(20).prefetch().wire(RebalanceAnnounced{});
  script.fetch(5ms, 1).await(database(), 5ms).wait(150ms).wire(Joining{});
  script.wait(10ms).wire(assigned(2, {0}));
  const Causes time = script.keep_up(20).fetch(50ms, 0).handler_time();
  EXPECT_EQ(time_of(time, Cause::unknown), 0s);
  EXPECT_NEAR(to_seconds(time_of(time, Cause::rebalance)), 0.16, 0.002);
}

TEST(Rebalances, ThePauseRunsFromRevokeToAssignAndLeavesOutTheWorkInHand) {
  Script script;
  script.take(7)
      .wire(RebalanceAnnounced{})
      .pass(300ms)
      .poll()
      .say(kRevoked)
      .wire(Joining{})
      .pass(2s)
      .wire(assigned(2, {0}));
  const auto report = script.blocked_for(2s, Script::on_queue(), 1ms).say(kGranted).idle(1s).report();
  const Rebalance& rebalance = report.rebalances.at(0);
  EXPECT_EQ(std::tuple(rebalance.time, rebalance.paused, rebalance.trigger),
            std::tuple(2301ms, 2001ms, Trigger::other_member));
  EXPECT_EQ(time_of(report.handler_time, Cause::rebalance), 2s);
  EXPECT_EQ(time_of(report.handler_time, Cause::idle), 1s);
}

TEST(Rebalances, SlowCallbacksArePartOfThePause) {
  Script script;
  script.poll().idle(1s).wire(RebalanceAnnounced{}).call(database(), 2s).say(kRevoked).wire(Joining{}).idle(10ms);
  script.wire(assigned(2, {0})).call(database(), 3s).say(kGranted);
  EXPECT_EQ(script.report().rebalances.at(0).paused, 5010ms);
}

TEST(Rebalances, WithNoCallbackTheWireGivesThePause) {
  const auto rebalance = Script{}
                             .poll()
                             .wire(RebalanceAnnounced{})
                             .pass(5ms)
                             .wire(Joining{})
                             .pass(1s)
                             .wire(assigned(2, {0}))
                             .report()
                             .rebalances.at(0);
  EXPECT_EQ(rebalance.paused, 1s);
}

TEST(Rebalances, BothRoundsOfACooperativeOneAreOneWithNoPause) {
  const Joining rejoining{RebalanceProtocol::cooperative, false, true};
  Script script;
  script.take(1).also(1, {}, 1).poll().wire(RebalanceAnnounced{}).wire(rejoining).pass(1s).wire(assigned(2, {0}));
  const auto rebalances = script.wire(rejoining).pass(1s).wire(assigned(3, {0})).report().rebalances;
  ASSERT_EQ(rebalances.size(), 1);
  EXPECT_EQ(std::tuple(rebalances[0].time, rebalances[0].paused), std::tuple(2s, 0s));
}

TEST(Rebalances, ARecordThatWaitedForItsPartitionToMoveIsNotStarved) {
  Script script;
  script.poll().idle(3s).wire(RebalanceAnnounced{}).wire(Joining{}).idle(10ms).wire(assigned(2, {0, 1})).idle(490ms);
  const auto report = script.take(40, 3s, 1).poll().take(41, 2s, 1).poll().report();
  EXPECT_EQ(time_of(report.latency.value().causes, Cause::rebalance), 2500ms);
}

TEST(Rebalances, APoolsRecordWaitedForTheMoveThoughItsPartitionHasGoneAgain) {
  WireScript script;
  script.wait(4100ms).wire(RebalanceAnnounced{}).wire(Joining{.keeps_partitions = true});
  script.wait(10ms).wire(assigned(2, {0}));
  script.fetch(50ms, 10, 3s).await(database(), 5ms).keep_up(3).wire(Joining{.keeps_partitions = true});
  script.wait(10ms).wire(assigned(3, {1}));
  EXPECT_EQ(script.wait(1s).diagnosed().verdict.state, State::rebalancing);
}

TEST(Rebalances, LeavingWhileTheHandlerIsAwayIsAPollTimeout) {
  Script script;
  script.take(7).pass(6s).wire(LeftGroup{}).pass(1s).poll().say(kRevoked).wire(Joining{.is_new_member = true}).pass(1s);
  EXPECT_EQ(script.wire(assigned(2, {0})).say(kGranted).report().rebalances.at(0).trigger, Trigger::poll_timeout);
}

TEST(Rebalances, AStatedReasonGivesTheTrigger) {
  Script script;
  script.poll().wire(Joining{RebalanceProtocol::classic, false, false, "cached metadata has changed"}).pass(1s);
  const Rebalance rebalance = script.wire(assigned(2, {0})).report().rebalances.at(0);
  EXPECT_EQ(std::tuple(rebalance.trigger, rebalance.is_trigger_stated, rebalance.reason),
            std::tuple(Trigger::subscription, true, "cached metadata has changed"));
}

TEST(Rebalances, ClosingAndManualAssignmentAreNone) {
  EXPECT_TRUE(
      Script{}.poll().say(ClientClosed{kClient}).say(kRevoked).wire(LeftGroup{}).pass(1s).report().rebalances.empty());
  EXPECT_TRUE(Script{}.poll().say(kRevoked).pass(1s).say(kGranted).report().rebalances.empty());
}

TEST(Rebalances, ARevokedPartitionIsNoLongerListed) {
  const auto partitions =
      Script{}.take(1).also(1, {}, 1).poll().wire(Joining{}).pass(1s).wire(assigned(2, {1})).report().partitions;
  ASSERT_EQ(partitions.size(), 1);
  EXPECT_EQ(partitions[0].partition.partition, 1);
}

}  // namespace
}  // namespace whylag::test
