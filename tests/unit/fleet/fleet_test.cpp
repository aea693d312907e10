#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "fleet/groups.h"
#include "fleet/replies.h"
#include "output/formats.h"
#include "support/script.h"

namespace whylag::test {
namespace {

using testing::HasSubstr;

constexpr WallTime kNoon = std::chrono::sys_days{std::chrono::January / 1 / 2026} + 12h;

class Billing {
 public:
  // It keeps up with that partition.
  Billing& member(const std::string& node, std::int32_t partition, const std::string& revision = "old") {
    auto place = std::ranges::find(nodes_, node, &Node::name);
    if (place == nodes_.end()) place = nodes_.insert(place, {node, "", kNoon});
    const std::string name = fmt::format("member-{}", count_++);
    last_ = &place->members.emplace_back(Member{.node = node,
                                                .id = name,
                                                .name = name,
                                                .group = "billing",
                                                .place = {.revision = revision},
                                                .verdict = {State::healthy},
                                                .last_seen = kNoon,
                                                .records = 100,
                                                .partitions = {{.partition = {"orders", partition},
                                                                .records = 0,
                                                                .produced_per_second = 10,
                                                                .state = PartitionState::caught_up}}});
    return *this;
  }
  Billing& late_for(Cause cause, const std::string& target = {}) {
    last_->verdict = {.state = State::slow, .cause = cause, .target = target};
    last_->partitions.front().records = 50;
    last_->partitions.front().state = PartitionState::flowing;
    return *this;
  }
  Billing& calling(const std::string& address, Duration each) {
    late_for(Cause::call, address);
    const auto label = std::make_shared<const CallLabel>(CallLabel{.name = "accounts-db"});
    last_->peers.push_back({{Cause::call, address, "postgres", 100 * each, 100, label}, each});
    return *this;
  }
  Billing& killed(Duration ago) {
    last_->exit = {ExitReason::signal, {}, SIGKILL};
    last_->last_seen = std::chrono::floor<WallTime::duration>(kNoon - ago);
    return *this;
  }
  Billing& rebalanced(Duration ago, Trigger trigger, Duration paused) {
    last_->rebalances.push_back({std::chrono::floor<WallTime::duration>(kNoon - ago), paused, paused, trigger});
    return *this;
  }
  Billing& and_a_node_is_down() {
    nodes_.push_back({"down", "it cannot be reached."});
    return *this;
  }
  Billing& whose_node_tells_only_a_part() {
    std::ranges::find(nodes_, last_->node, &Node::name)->error = "its daemon has fallen behind.";
    return *this;
  }
  Member& last() { return *last_; }
  const Group& merged() {
    fleet_ = fleet::merge(nodes_, 10s);
    return fleet_.groups.at(0);
  }
  std::vector<std::string> follows() {
    std::vector<std::string> traits;
    for (const Trait& each : merged().follows) traits.push_back(fmt::format("{} {}", name_of(each.kind), each.value));
    return traits;
  }

 private:
  std::vector<Node> nodes_;
  Member* last_ = nullptr;
  int count_ = 0;
  Fleet fleet_;
};

TEST(Fleet, TheOddOnesFollowTheirRevision) {
  EXPECT_THAT(Billing{}.member("a", 0).member("b", 1).member("b", 2, "new").late_for(Cause::cpu).follows(),
              testing::ElementsAre("revision new"));
}

TEST(Fleet, OneMemberAloneOnItsNodeDoesNotShowThatTheNodeIsAtFault) {
  Billing group;
  EXPECT_THAT(group.member("a", 0).member("b", 1).late_for(Cause::cpu).follows(), testing::IsEmpty());
  EXPECT_EQ(group.merged().odd_ones.at(0)->name, "member-1");
  EXPECT_THAT(group.member("b", 2).late_for(Cause::cpu).follows(), testing::ElementsAre("node b"));
  EXPECT_THAT(group.member("b", 3).follows(), testing::IsEmpty());
}

TEST(Fleet, TroubleThatMovesWithAPartitionFollowsIt) {
  EXPECT_THAT(Billing{}
                  .member("a", 0)
                  .member("b", 1)
                  .late_for(Cause::cpu)
                  .killed(1min)
                  .member("c", 1)
                  .late_for(Cause::cpu)
                  .follows(),
              testing::ElementsAre("partition orders/1"));
}

TEST(Fleet, APeerIsOneByItsNameAndIsSlowOnlyIfItsCallsAre) {
  Billing slow;
  slow.member("a", 0).calling("10.0.0.1:5432", 200ms).member("b", 1).calling("10.0.0.2:5432", 200ms);
  EXPECT_EQ(slow.merged().verdict.more_consumers_help, false);
  EXPECT_THAT(slow.member("c", 2).merged().verdict.summary, testing::Not(HasSubstr("One peer")));

  Billing chatty;
  chatty.member("a", 0).calling("10.0.0.1:5432", 1ms).member("b", 1).calling("10.0.0.1:5432", 1ms);
  EXPECT_EQ(chatty.merged().verdict.more_consumers_help, std::nullopt);
}

TEST(Fleet, APartitionWhoseOwnerHasGoneIsStuckOnlyIfNoOtherCanHaveIt) {
  const auto state_after = [](
                               Duration ago, const std::function<void(Billing&)>& also = [](Billing&) {}) {
    Billing group;
    also(group.member("b", 1).killed(ago).member("a", 0));
    return group.merged().verdict.state;
  };
  EXPECT_EQ(state_after(20s), State::stuck);
  EXPECT_EQ(state_after(2s), State::unknown);
  EXPECT_EQ(state_after(20s, [](Billing& group) { group.and_a_node_is_down(); }), State::unknown);
  EXPECT_EQ(state_after(20s, [](Billing& group) { group.rebalanced(9s, Trigger::other_member, 1s); }), State::unknown);
  EXPECT_EQ(state_after(20s, [](Billing& group) { group.member("c", 1); }), State::healthy);
}

TEST(Fleet, AGroupThatHasEndedWithNothingWaitingIsNotStuck) {
  EXPECT_EQ(Billing{}.member("a", 0).killed(1min).merged().verdict.state, State::unknown);
  EXPECT_EQ(Billing{}.member("a", 0).late_for(Cause::cpu).killed(1min).merged().verdict.state, State::stuck);
}

TEST(Fleet, APartitionThatNoMemberListsRulesOutHealthy) {
  EXPECT_THAT(Billing{}.member("a", 0).member("b", 2).merged().verdict.summary, HasSubstr("to own orders/1,"));
  Billing group;
  group.member("a", 0).last().partitions.front().partitions_of_topic = 2;
  EXPECT_EQ(group.merged().verdict.state, State::unknown);
}

TEST(Fleet, ATopicThatIsKnownByItsIdNeitherHidesAnOwnerlessPartitionNorMakesOne) {
  Billing group;
  group.member("a", 0).member("b", 1).killed(1min).member("c", 1).last().partitions.front().partition.topic = "id:AAAA";
  EXPECT_EQ(group.merged().verdict.state, State::unknown);
  EXPECT_THAT(group.merged().verdict.summary, HasSubstr("only by its ID"));
}

TEST(Fleet, AHealthyGroupsLatencyIsThatOfItsSlowestMember) {
  Billing group;
  group.member("a", 0).last().p99 = 90ms;
  group.member("b", 1).last().p99 = 20ms;
  group.last().partitions.front().age = 200ms;
  EXPECT_THAT(group.merged().verdict.summary, HasSubstr("The highest p99 latency is 90ms."));
}

TEST(Fleet, AConsumerWithNoGroupIsInDoubtOnlyIfItsOwnNodeIs) {
  Billing alone;
  alone.member("a", 0).last().group.reset();
  EXPECT_EQ(alone.and_a_node_is_down().merged().verdict.state, State::healthy);
  EXPECT_EQ(alone.whose_node_tells_only_a_part().merged().verdict.state, State::unknown);
}

TEST(Fleet, WhatAGoneMemberSaidOfAnOwnerlessPartitionIsNotJudgedByIt) {
  Billing group;
  group.member("a", 0).member("b", 1).killed(1min).last().partitions.front().is_unowned = true;
  EXPECT_EQ(group.merged().verdict.state, State::unknown);
}

TEST(Fleet, CrashesOnSeveralNodesAddUp) {
  EXPECT_EQ(Billing{}.member("a", 0).killed(2min).member("b", 0).killed(1min).member("c", 0).merged().verdict.state,
            State::crashing);
}

TEST(Fleet, EachRebalanceGoesToWhoSetItOff) {
  Billing group;
  group.member("a", 0)
      .rebalanced(200s, Trigger::other_member, 2s)
      .rebalanced(60s, Trigger::other_member, 1s)
      .rebalanced(5s, Trigger::other_member, 1s);
  group.member("b", 1).rebalanced(201s, Trigger::poll_timeout, 4s).rebalanced(59s, Trigger::other_member, 3s);
  const auto& all = group.member("c", 1).killed(100s).merged().rebalances;
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(std::tuple(all[0].set_off_by->name, all[0].trigger, all[0].others_paused),
            std::tuple("member-1", Trigger::poll_timeout, 2s));
  EXPECT_EQ(std::tuple(all[1].set_off_by->name, all[1].others, all[1].others_paused), std::tuple("member-2", 2, 4s));
  EXPECT_EQ(all[2].set_off_by, nullptr);
}

RC_GTEST_PROP(Fleet, AGroupIsHealthyOnlyIfEveryNodeMemberAndPartitionIs, ()) {
  Billing group;
  std::set<int> owned;
  bool is_all_well = true;
  int highest = 0;
  for (int left = *rc::gen::inRange(1, 5); left > 0; --left) {
    const int partition = *rc::gen::inRange(0, 3);
    highest = std::max(highest, partition);
    group.member(std::to_string(*rc::gen::inRange(0, 3)), partition);
    const int fate = *rc::gen::inRange(0, 6);
    if (fate == 4) group.late_for(Cause::cpu);
    if (fate == 5) group.killed(1min).last().exit = ProcessExited{};
    if (fate != 5) owned.insert(partition);
    is_all_well &= fate != 4;
  }
  const bool is_one_down = *rc::gen::inRange(0, 4) == 3;
  if (is_one_down) group.and_a_node_is_down();
  RC_ASSERT((group.merged().verdict.state == State::healthy) ==
            (is_all_well && !is_one_down && std::ssize(owned) == highest + 1));
}

RC_GTEST_PROP(Fleet, AReportWithAnyValuesChangedGivesValidJson, ()) {
  Script script;
  script.take(7, 2s).call(database(), 1s).poll().wire(RebalanceAnnounced{}).wire(Joining{}).pass(1s);
  auto flat = nlohmann::json::parse(output::to_json({kStart, script.elapsed(), {script.diagnosed()}, {}})).flatten();
  const nlohmann::json strangers{
      nullptr, -1, 1e308, 2147483647, 9223372036854775807, "", "9999-12-31T23:59:59.1e999Z", "\u009b", true};
  for (int left = *rc::gen::inRange(0, 40); left > 0; --left)
    *std::next(flat.begin(), *rc::gen::resize(100, rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(flat)))) =
        strangers.at(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, strangers.size())));
  const std::string reply = flat.unflatten().dump();
  const Fleet merged =
      fleet::merge({fleet::read_reply("a", reply, {}, true), fleet::read_reply("b", reply, {}, true)}, 10s);
  std::string answer;
  output::fleet_to_json(merged, [&](std::string_view piece) { return !answer.append(piece).empty(); });
  RC_ASSERT(nlohmann::json::parse(answer).at("nodes").size() == 2U);
  RC_ASSERT(!merged.groups.empty() || !merged.nodes->front().error.empty());
  RC_ASSERT(output::fleet_to_text(merged).find("\u009b") == std::string::npos);
}

}  // namespace
}  // namespace whylag::test
