// The state of real librdkafka consumers, against what their own functions say.
#include <gmock/gmock.h>

#include <filesystem>

#include "clients/librdkafka/consumer.h"
#include "support/child_runtime.h"

namespace whylag::test::librdkafka {
namespace {

using clients::librdkafka::ConsumerReader;
using clients::librdkafka::Unread;
using Membership = ClientState::Membership;

// The system's, and the one in confluent-kafka's wheel.
std::set<std::string> libraries() {
  std::set<std::string> found{"librdkafka.so.1"};
  for (const auto& python : std::filesystem::directory_iterator{WHYLAG_CORPUS "/../python/lib"}) {
    for (const auto& file : std::filesystem::directory_iterator{python.path() / "site-packages/confluent_kafka.libs"}) {
      if (file.path().filename().string().starts_with("librdkafka")) found.insert(file.path());
    }
  }
  return paths_in("WHYLAG_LIBRDKAFKAS", found);
}

struct Consumer {
  Consumer(const std::string& library, const std::string& mode)
      : child{fmt::format("/usr/bin/python3 {}/clients/librdkafka_consumer.py {} {}", WHYLAG_UNIT_SOURCES, library,
                          mode)} {}

  [[nodiscard]] std::vector<std::string> own_account() const {
    return {child.said().begin() + 2, child.said().end() - 1};
  }

  ChildRuntime child;
  ClientHandle handle{std::stoull(child.said().at(1))};
  clients::ClientMemory memory{Pid{static_cast<std::uint32_t>(child.pid())}};
  ConsumerReader reader = ConsumerReader::open(memory, handle).value();
};

std::vector<std::string> account_of(const ClientState& state) {
  std::vector<std::string> lines;
  for (const auto& each : state.partitions) {
    lines.push_back(fmt::format("{}/{} at {}, committed {}, of {}", each.partition.topic, each.partition.partition,
                                each.position.value_or(-1), each.committed.value_or(-1),
                                each.high_watermark.value_or(-1)));
    EXPECT_EQ(each.end, each.high_watermark);
  }
  return lines;
}

TEST(Librdkafka, APartitionThatWasPausedEarlierIsListedAsPaused) {
  for (const std::string& library : libraries()) {
    SCOPED_TRACE(library);
    const Instant started = std::chrono::steady_clock::now();
    Consumer consumer{library, "assign"};
    const ClientState state = consumer.reader.read().value();
    EXPECT_EQ(state.client, consumer.handle);
    EXPECT_EQ(state.group, "billing");
    EXPECT_EQ(state.client_id, "till");
    EXPECT_EQ(state.membership, Membership::none);
    ASSERT_EQ(account_of(state), consumer.own_account());
    EXPECT_TRUE(state.partitions.at(0).is_paused);
    EXPECT_FALSE(state.partitions.at(1).is_paused);
    EXPECT_EQ(state.partitions.at(1).error, "");
    EXPECT_GT(state.last_poll, started);
    EXPECT_LT(state.last_poll, std::chrono::steady_clock::now());
  }
}

TEST(Librdkafka, AMemberHasAllThatItsGroupAssignedUntilItCloses) {
  // The mock cluster waits 3 s for more members.
  for (const std::string& library : paths_in("WHYLAG_LIBRDKAFKAS", {*libraries().begin()})) {
    SCOPED_TRACE(library);
    Consumer consumer{library, "subscribe"};
    auto state = consumer.reader.read();
    EXPECT_EQ(state.value().membership, Membership::stable);
    EXPECT_EQ(account_of(*state), consumer.own_account());
    kill(consumer.child.pid(), SIGUSR1);
    for (int tries = 0; tries < 3000 && (state || state.error() == Unread::changing); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
      state = consumer.reader.read();
    }
    EXPECT_EQ(state, tl::unexpected{Unread::closed});
  }
}

TEST(Librdkafka, APartitionThatHasGivenNoRecordIsWhereItsFetchesBegan) {
  for (const std::string& library : libraries()) {
    Consumer consumer{library, "assign_and_never_poll"};
    EXPECT_THAT(account_of(consumer.reader.read().value()), testing::ElementsAre("orders/1 at 6, committed -1, of 20"))
        << library;
  }
}

TEST(Librdkafka, ARefusedFetchIsNamed) {
  for (const std::string& library : libraries()) {
    Consumer consumer{library, "be_refused"};
    auto state = consumer.reader.read().value();
    // The error is given to the application just before it is noted.
    for (int tries = 0; tries < 3000 && state.partitions.at(0).error.empty(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
      state = consumer.reader.read().value();
    }
    EXPECT_EQ(state.partitions.at(0).error, "TOPIC_AUTHORIZATION_FAILED") << library;
  }
}

void expect_possible(const ClientState::Partition& each) {
  const Offset first = Offset{10} * each.partition.partition;
  EXPECT_EQ(each.partition.topic, "orders");
  EXPECT_THAT(each.partition.partition, testing::AnyOf(0, 1, 2, 3));
  EXPECT_THAT(each.position.value_or(first), testing::AllOf(testing::Ge(first), testing::Le(first + 3)));
  EXPECT_EQ(each.end.value_or(first + 10), first + 10);
  EXPECT_EQ(each.committed, std::nullopt);
  EXPECT_TRUE(!each.is_paused || each.partition.partition == 3);
}

TEST(Librdkafka, NothingFalseIsReadWhileTheAssignmentKeepsChanging) {
  const int reads = secure_getenv("WHYLAG_LIBRDKAFKAS") == nullptr ? 1000 : 10'000;
  for (const std::string& library : libraries()) {
    SCOPED_TRACE(library);
    Consumer consumer{library, "churn"};
    int whole = 0;
    for (int i = 0; i < reads && !HasFailure(); ++i) {
      if (i % 10 == 0) std::this_thread::sleep_for(std::chrono::microseconds{200});
      const auto state = consumer.reader.read();
      ASSERT_TRUE(state || state.error() == Unread::changing);
      if (!state) continue;
      ++whole;
      std::ranges::for_each(state->partitions, expect_possible);
    }
    fmt::print("measured: {} of {} readings check out\n", whole, reads);
    EXPECT_GT(whole, reads / 2);
  }
}

}  // namespace
}  // namespace whylag::test::librdkafka
