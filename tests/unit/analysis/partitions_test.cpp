// What becomes of each partition, with hooks and without.
#include "support/loop_script.h"

namespace whylag::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Partitions : public testing::TestWithParam<Seen> {};

INSTANTIATE_TEST_SUITE_P(, Partitions, testing::Values(Seen::by_hooks, Seen::on_the_wire),
                         [](const auto& test) { return test.param == Seen::by_hooks ? "ByHooks" : "OnTheWire"; });

std::tuple<State, std::optional<Cause>, std::string> ruling_of(const ConsumerReport& report) {
  return {report.verdict.state, report.verdict.cause, report.verdict.target};
}

TEST_P(Partitions, KeepingUpWithAllIsHealthy) {
  EXPECT_EQ(LoopScript{GetParam()}.run(20s).diagnosed().verdict.state, State::healthy);
}

TEST_P(Partitions, OneThatIsSilentRulesOutHealthy) {
  const ConsumerReport report = LoopScript{GetParam()}.pause(1).run(20s).diagnosed();
  EXPECT_EQ(report.verdict.state, State::unknown);
  EXPECT_THAT(report.verdict.summary, HasSubstr("orders/1"));
  EXPECT_FALSE(report.partitions.at(1).records);
}

TEST_P(Partitions, AFetchErrorIsToldByItsName) {
  const auto report = LoopScript{GetParam()}.run(4s).fail(1, "TOPIC_AUTHORIZATION_FAILED").run(12s).diagnosed();
  EXPECT_EQ(ruling_of(report), std::tuple(State::stuck, Cause::delivery, "fetch_error"));
  EXPECT_THAT(report.verdict.summary, AllOf(HasSubstr("orders/1"), HasSubstr("TOPIC_AUTHORIZATION_FAILED")));
  EXPECT_EQ(std::tuple(report.partitions.at(1).state, report.partitions.at(1).error),
            std::tuple(PartitionState::failing, "TOPIC_AUTHORIZATION_FAILED"));
}

TEST_P(Partitions, AFetchThatIsNeverAnsweredNamesItsBroker) {
  const ConsumerReport report = LoopScript{GetParam()}.run(4s).get_no_answer(12s).diagnosed();
  EXPECT_EQ(ruling_of(report), std::tuple(State::stuck, Cause::delivery, "no_answer"));
  EXPECT_THAT(report.verdict.summary, HasSubstr(kBroker));
}

TEST_P(Partitions, APauseIsUnknownWhileNoRecordIsKnownToWait) {
  const ConsumerReport report = LoopScript{GetParam()}.run(4s).pause(1).run(15s).diagnosed();
  EXPECT_EQ(std::tuple(report.verdict.state, report.partitions.at(1).state),
            std::tuple(State::unknown, PartitionState::paused));
}

TEST_P(Partitions, APauseIsStuckOnceRecordsHaveWaitedTooLong) {
  const ConsumerReport report = LoopScript{GetParam()}.run(4s).pause(1).run(4s).look_up(1, 40).run(12s).diagnosed();
  EXPECT_EQ(ruling_of(report), std::tuple(State::stuck, Cause::delivery, "paused"));
  EXPECT_EQ(report.partitions.at(1).records, 40);
}

TEST_P(Partitions, AHandlerThatHangsIsStuckOnItsPeer) {
  EXPECT_EQ(ruling_of(LoopScript{GetParam()}.run(4s).hang(12s).diagnosed()),
            std::tuple(State::stuck, Cause::call, database().name));
}

TEST_P(Partitions, AProcessThatIsStoppedDoesNotBlameTheBroker) {
  EXPECT_EQ(ruling_of(LoopScript{GetParam()}.run(4s).be_stopped(12s).diagnosed()),
            std::tuple(State::stuck, Cause::stopped, ""));
}

TEST_P(Partitions, RecordsThatAResetPassesOverAreCountedApart) {
  LoopScript script{GetParam()};
  const ConsumerReport report =
      script.run(4s).fail(1, "OFFSET_OUT_OF_RANGE").run(1ms).skip(1, 5000).run(4s).diagnosed();
  EXPECT_TRUE(has_note(report, "records_skipped"));
  EXPECT_EQ(report.totals.records_skipped.at({"orders", 1}), 5000);
  EXPECT_LT(report.records, 100U);
}

TEST_P(Partitions, EventTimeIsNoLateness) {
  const ConsumerReport report = LoopScript{GetParam()}.stamps_are_older_by(1h).run(20s).diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy);
  EXPECT_TRUE(has_note(report, "old_timestamps"));
  EXPECT_LT(report.latency.value().max, 500ms);
}

TEST(PartitionsPastTheBound, RuleOutHealthy) {
  Fetching fetching;
  for (std::int32_t number = 0; std::cmp_less_equal(number, analysis::kMostPartitions); ++number)
    fetching.offsets.push_back({{"orders", number}, 0});
  const ConsumerReport report = Script{}.poll().wire(fetching).idle(100ms).wire(FetchAnswered{}).diagnosed();
  EXPECT_EQ(report.verdict.state, State::unknown);
  EXPECT_THAT(report.verdict.summary, HasSubstr("more partitions than whylag follows"));
}

TEST(Groups, AClientThatTookARecordBeforeItsGroupWasKnownIsOneConsumer) {
  constexpr ClientHandle kLate{0x9000};
  Script script;
  script.poll().idle(100ms).as(kHelper).take(0, {}, 1, kLate).pass(2ms);
  script.say(ClientIdentified{kLate, "audit", "rdkafka", {}, {}}).poll(kLate).pass(100ms);
  std::vector<std::optional<std::string>> groups;
  for (const ConsumerReport& each : script.reports()) groups.push_back(each.group);
  EXPECT_THAT(groups, testing::ElementsAre("billing", "audit"));
}

TEST(Groups, ThoseThatAProcessHasLeftMakeRoomForNewOnes) {
  Script script{ProcessFound{"app", "/bin/app", true, std::nullopt}};
  for (std::uint64_t number = 1; number <= analysis::kMostGroups + 10; ++number) {
    const ClientHandle client{number};
    script.say(ClientIdentified{client, fmt::format("job-{}", number), "rdkafka", {}, {}});
    script.poll(client).take(0, {}, 0, client).pass(400ms).poll(client).say(ClientClosed{client});
  }
  const auto reports = script.reports();
  EXPECT_EQ(std::ranges::count(reports, std::optional<std::string>{}, &ConsumerReport::group), 0);
  EXPECT_EQ(std::ranges::count(reports, fmt::format("job-{}", analysis::kMostGroups + 10), &ConsumerReport::group), 1);
}

}  // namespace
}  // namespace whylag::test
