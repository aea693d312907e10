// A Python consumer behind TLS, of which only its client's books and the times of its traffic are known.
#include "support/script.h"

namespace whylag::test::inferred_fetches {
namespace {

class HiddenConsumer {
 public:
  HiddenConsumer() { read_books().script.send(broker()).pass(1ms).receive(broker()).send(broker()); }

  // The broker holds its fetch for `quiet`, and then has that many records, each of which takes a call.
  HiddenConsumer& consume(Duration quiet, Offset records, Duration call) {
    script.block(quiet, {.activity = Activity::multiplex}).receive(broker());
    end_ += records;
    for (Offset i = 0; i < records; ++i) {
      script.pass(100us).send(database());
      ++position_;
      for (Duration left = call; left > Duration::zero(); left -= 100ms) {
        script.pass(std::min<Duration>(left, 100ms));
        read_books();
      }
      script.blocked_for(call, {.activity = Activity::multiplex}).receive(database());
    }
    script.pass(100us).send(broker());
    return read_books();
  }
  HiddenConsumer& keep_up(int records) {
    for (int i = 0; i < records; ++i) consume(90ms, 1, 10ms);
    return *this;
  }
  HiddenConsumer& read_books() {
    ClientState state{kClient, "billing", "aiokafka", ClientState::Membership::stable};
    state.partitions = {{.partition = {"orders", 0}, .position = position_, .end = end_, .fetch_epoch = ++answers_}};
    if (has_silent_partition)
      state.partitions.push_back({.partition = {"orders", 1}, .position = 7, .end = 7, .fetch_epoch = 1});
    state.max_wait = 500ms;
    state.broker_ports = {9093};
    script.say(std::move(state));
    return *this;
  }

  Script script{ProcessFound{
      .command = "python", .why_unhooked = "none", .may_consume = true, .why_tls_is_unread = "use --tls."}};
  bool has_silent_partition = false;

 private:
  static Target broker() { return {Target::Type::network, "10.0.0.9:9093", 9, -1, Protocol::tls}; }

  Offset position_ = 100;
  Offset end_ = 100;
  std::int32_t answers_ = 0;
};

TEST(InferredFetches, AConsumerThatKeepsUpIsHealthy) {
  const auto report = HiddenConsumer{}.keep_up(80).script.diagnosed();
  EXPECT_EQ(report.verdict.state, State::healthy) << report.verdict.summary;
  EXPECT_NEAR(static_cast<double>(report.records.value()), 80, 1);
  EXPECT_NEAR(to_seconds(report.latency.value().p50.value), 0.010, 0.003);
  EXPECT_TRUE(has_note(report, "tls"));
}

TEST(InferredFetches, ASlowCallHasARangeThatHoldsItsRecord) {
  const auto report = HiddenConsumer{}.keep_up(40).consume(90ms, 1, 1500ms).keep_up(20).script.diagnosed();
  EXPECT_EQ(std::tuple(report.verdict.state, report.verdict.target), std::tuple(State::slow, database().name));
  const OffsetRange range = report.slow_work.at(0).ranges.at(0);
  EXPECT_THAT(140, testing::AllOf(testing::Ge(range.first), testing::Le(range.last)));
  EXPECT_LE(range.last - range.first, 4);
}

TEST(InferredFetches, RecordsThatComeTogetherAfterALullMayHaveLingered) {
  HiddenConsumer consumer;
  for (int round = 0; round < 5; ++round) consumer.consume(500ms, 0, {}).consume(500ms, 0, {}).consume(400ms, 10, 2ms);
  EXPECT_EQ(consumer.script.diagnosed().verdict.state, State::unknown);
}

TEST(InferredFetches, APartitionThatIsNeverAnsweredRulesOutHealthy) {
  HiddenConsumer consumer;
  consumer.has_silent_partition = true;
  EXPECT_EQ(consumer.keep_up(80).script.diagnosed().verdict.state, State::unknown);
}

}  // namespace
}  // namespace whylag::test::inferred_fetches
