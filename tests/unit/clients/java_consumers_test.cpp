// Real kafka-clients in real JVMs.
#include <gmock/gmock.h>

#include "clients/java/consumers.h"
#include "support/directory.h"
#include "support/jdks.h"

namespace whylag::test::java_consumers {
namespace {

using namespace std::chrono_literals;
using Membership = ClientState::Membership;
using Partition = ClientState::Partition;

constexpr WallTime kFirstTimestamp{1'700'000'000'000ms};
constexpr const char* kJars = WHYLAG_CORPUS "/../jars/";

std::string classes() {
  static const TemporaryDirectory directory;
  static const auto said = lines_from(run_in_shell(fmt::format(
      "javac -J-XX:TieredStopAtLevel=1 --release 8 -Xlint:-options -cp '{}kafka3/*' -d {} {}/clients/*.java", kJars,
      directory.path(), WHYLAG_UNIT_SOURCES)));
  return directory.path();
}

std::string broker() {
  static const ChildRuntime small{
      fmt::format("java -Xmx64m -XX:TieredStopAtLevel=1 -cp '{}:{}kafka3/*' SmallBroker", classes(), kJars)};
  return "127.0.0.1:" + small.said().at(1);
}

class ConsumingJvm {
 public:
  ConsumingJvm(const std::string& home, const std::string& jars, const std::string& options,
               const std::string& arguments)
      : child_(fmt::format("{}/bin/java -Xmx64m -XX:TieredStopAtLevel=1 -cp '{}/*:{}' {} Consuming {} {}/close", home,
                           jars, classes(), options, arguments, directory_.path())),
        tasks_(runtimes::open_task_reader(pid(), open_by_path).value()),
        consumers_(runtimes::hotspot::open_jvm(pid(), open_by_path).value()) {}

  // The clock that it is given runs fast, so that every step is due.
  std::vector<ClientState> read_states() {
    std::vector<Event> events;
    consumers_.refresh(now_ += 1h, events);
    std::vector<ClientState> states;
    for (const Event& event : events) {
      states.push_back(std::get<ClientState>(event.what));
      clients[states.back().client_id] = states.back();
    }
    return states;
  }

  template <typename Condition>
  void watch_until(const Condition& is_met) {
    for (int tries = 0; tries < 1000 && !is_met(); ++tries) {
      std::this_thread::sleep_for(10ms);
      for (const auto& listed : tasks_->list()) {
        if (const auto task = tasks_->read(listed.id)) threads[task->name] = {task->id, consumers_.duty_of(*task)};
      }
      read_states();
    }
  }

  void close_groupless() const { std::ofstream{directory_.path() + "/close"}.put('\n'); }
  [[nodiscard]] std::int64_t said(std::size_t line) const { return std::stoll(child_.said().at(line)); }
  [[nodiscard]] Obstacle why_unread() const { return consumers_.why_unread(); }

  std::map<std::string, ClientState> clients;
  std::map<std::string, std::pair<TaskId, Duty>> threads;

 private:
  [[nodiscard]] Pid pid() const { return Pid(child_.pid()); }

  TemporaryDirectory directory_;
  ChildRuntime child_;
  std::unique_ptr<runtimes::TaskReader> tasks_;
  clients::java::Consumers consumers_;
  Instant now_;
};

void expect_hung_member(ConsumingJvm& jvm) {
  const ClientState& hung = jvm.clients["hung"];
  EXPECT_EQ(hung.group, "billing");
  EXPECT_EQ(hung.membership, Membership::stable);
  EXPECT_EQ(hung.generation, 7);
  EXPECT_EQ(hung.max_wait, 321ms);
  EXPECT_EQ(hung.min_bytes, 7);
  EXPECT_EQ(jvm.threads["hung"], std::pair(hung.poller, Duty::handling));
  ASSERT_EQ(hung.partitions.size(), 2);
  EXPECT_EQ(hung.partitions[0], (Partition{.partition = {"orders", 0},
                                           .position = 3,
                                           .end = 10,
                                           .high_watermark = 12,
                                           .batches = {{0, 9, kFirstTimestamp, kFirstTimestamp + 9s}},
                                           .partitions_of_topic = 2}));
  EXPECT_EQ(hung.topics, (decltype(hung.topics){{{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, "orders"}}));
  EXPECT_GT(hung.throttled_until, hung.last_poll.value() + 30s);
  const Clocks clocks{std::chrono::steady_clock::now(), std::chrono::system_clock::now()};
  EXPECT_NEAR(clocks.to_wall(hung.last_poll.value()).time_since_epoch().count() - jvm.said(1), 0, 1000);
}

void expect_assigned(const ClientState& state) {
  EXPECT_EQ(state.membership, Membership::none);
  ASSERT_EQ(state.partitions.size(), 2);
  EXPECT_EQ(state.partitions[0].position, 10);
  EXPECT_EQ(state.partitions[0].high_watermark, 12);
  EXPECT_FALSE(state.partitions[0].is_paused);
  // A consumer with no group leads to its metadata only by a fetch in flight.
  const std::int32_t size = state.partitions[1].partitions_of_topic == 0 ? 0 : 2;
  EXPECT_EQ(
      state.partitions[1],
      (Partition{
          .partition = {"orders", 1}, .position = 5'000'000'000, .is_paused = true, .partitions_of_topic = size}));
}

void expect_consumers(ConsumingJvm& jvm) {
  jvm.watch_until([&] {
    return jvm.threads["hung"].second == Duty::handling && jvm.clients["hung"].poller != TaskId{} &&
           jvm.clients["app-restore-consumer"].poller != TaskId{} && jvm.clients["app-restore-consumer"].max_wait &&
           jvm.threads["groupless"].second == Duty::polling && jvm.threads["rebalancing"].second == Duty::handling;
  });
  ASSERT_EQ(jvm.clients.size(), 4);
  expect_hung_member(jvm);
  expect_assigned(jvm.clients["groupless"]);
  expect_assigned(jvm.clients["app-restore-consumer"]);
  EXPECT_EQ(jvm.clients["app-restore-consumer"].poller, jvm.threads["restorer"].first);
  EXPECT_EQ(jvm.clients["app-restore-consumer"].partitions.at(0).end, 12);
  EXPECT_TRUE(jvm.clients["app-restore-consumer"].is_restoring);
  EXPECT_FALSE(jvm.clients["groupless"].is_restoring);
  EXPECT_EQ(jvm.threads["groupless"].second, Duty::polling);
  EXPECT_EQ(jvm.threads["rebalancing"].second, Duty::handling);
  EXPECT_EQ(jvm.threads["main"].second, Duty::unknown);

  const auto before = jvm.clients;
  jvm.close_groupless();
  jvm.watch_until([&] { return jvm.clients["groupless"].membership == Membership::left; });
  EXPECT_EQ(jvm.clients["groupless"], (ClientState{before.at("groupless").client, {}, "groupless", Membership::left}));
  EXPECT_EQ(jvm.clients["hung"].last_poll, before.at("hung").last_poll);
  // A client that holds its lock is not read.
  std::size_t told = 0;
  jvm.watch_until([&] { return (told = jvm.read_states().size()) >= 3; });
  EXPECT_EQ(told, 3);
  EXPECT_EQ(jvm.why_unread(), std::nullopt);
}

TEST(JavaConsumers, AreFoundWithTheirPartitionsAndTheThreadsThatPollThem) {
  const std::string jars = kJars;
  // Each is a folder of jars and a group protocol.
  for (const std::string& client :
       paths_in("WHYLAG_KAFKA_CLIENTS", {jars + "kafka3 classic", jars + "kafka4 consumer"})) {
    for (const std::string& home : are_jdks_named() ? installed_jdks() : std::set{*installed_jdks().begin()}) {
      SCOPED_TRACE(fmt::format("{} {}", home, client));
      const std::size_t space = client.rfind(' ');
      ConsumingJvm jvm{home, client.substr(0, space), "", "still " + broker() + client.substr(space)};
      expect_consumers(jvm);
      EXPECT_EQ(jvm.clients["hung"].protocol,
                client.ends_with("classic") ? RebalanceProtocol::classic : RebalanceProtocol::consumer);
    }
  }
}

bool is_as_assigned(const std::vector<Partition>& partitions) {
  const auto count = static_cast<std::int32_t>(partitions.size());
  std::int32_t number = 0;
  return count > 1 && std::ranges::all_of(partitions, [&](const Partition& each) {
           const bool is_at_its_offset = !each.position || *each.position % 100 == 10 * count + number;
           return each.partition == TopicPartition{fmt::format("t{}", count), number++} && is_at_its_offset;
         });
}

void expect_nothing_false(ConsumingJvm& jvm) {
  std::set<ClientHandle> handles;
  for (int read = 0, tries = 0; read < reads_under_stress(); ++tries) {
    ASSERT_LT(tries, 10'000'000);
    for (const ClientState& state : jvm.read_states()) {
      ++read;
      handles.insert(state.client);
      ASSERT_EQ(state.group, "restless");
      ASSERT_TRUE(is_as_assigned(state.partitions)) << state.partitions.size() << " partitions";
    }
  }
  EXPECT_EQ(handles.size(), 1);
}

TEST(JavaConsumers, ShowNothingFalseWhileTheyAreReassignedAndTheCollectorRuns) {
  const std::vector<std::pair<const char*, const char*>> runs{
      {"-XX:+UseG1GC", "classic"}, {"-XX:+UseSerialGC", "consumer"}, {"-XX:+UseParallelGC", "classic"}};
  for (const std::string& home : are_jdks_named() ? installed_jdks() : std::set{*installed_jdks().rbegin()}) {
    for (const auto& [collector, protocol] : first_of(runs, are_jdks_named() ? 3 : 2)) {
      SCOPED_TRACE(fmt::format("{} {}", home, collector));
      const std::string jars = std::string{kJars} + (version_of_jdk(home) < 11 ? "kafka3" : "kafka4");
      ConsumingJvm jvm{home, jars, fmt::format("{} -Xmn8m", collector), fmt::format("busy {} {}", broker(), protocol)};
      expect_nothing_false(jvm);
    }
  }
}

TEST(JavaConsumers, UnderZgcAreNotReadAndTheReasonIsGiven) {
  ConsumingJvm jvm{std::ranges::max(installed_jdks(), {}, version_of_jdk), std::string{kJars} + "kafka4", "-XX:+UseZGC",
                   "busy " + broker() + " classic"};
  EXPECT_THAT(jvm.read_states(), testing::IsEmpty());
  EXPECT_THAT(jvm.why_unread(), testing::Optional(testing::HasSubstr("ZGC")));
}

}  // namespace
}  // namespace whylag::test::java_consumers
