// Real sarama, franz-go and kafka-go consumers, on librdkafka's mock cluster.
#include <gmock/gmock.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <sys/mman.h>

#include <fstream>
#include <random>

#include "clients/go/duties.h"
#include "clients/go/states.h"
#include "support/go_program.h"

namespace whylag::test::go_clients {
namespace {

using Lines = std::vector<std::string>;
using Membership = ClientState::Membership;

class Cluster {
 public:
  Cluster() {
    rd_kafka_conf_t* config = rd_kafka_conf_new();
    rd_kafka_conf_set(config, "test.mock.num.brokers", "1", nullptr, 0);
    rd_kafka_conf_set(config, "log_level", "3", nullptr, 0);
    producer_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, config, nullptr, 0));
    rd_kafka_mock_topic_create(rd_kafka_handle_mock_cluster(producer_.get()), "orders", 2, 1);
  }

  [[nodiscard]] std::string address() const {
    return rd_kafka_mock_cluster_bootstraps(rd_kafka_handle_mock_cluster(producer_.get()));
  }

  void produce(std::int32_t partition, int count) const {
    const std::unique_ptr<rd_kafka_topic_t, void (*)(rd_kafka_topic_t*)> topic{
        rd_kafka_topic_new(producer_.get(), "orders", nullptr), rd_kafka_topic_destroy};
    for (char value = 'x'; count > 0; --count)
      rd_kafka_produce(topic.get(), partition, RD_KAFKA_MSG_F_COPY, &value, 1, nullptr, 0, nullptr);
    rd_kafka_flush(producer_.get(), -1);
  }

 private:
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> producer_{nullptr, rd_kafka_destroy};
};

class Consumers {
 public:
  Consumers(const std::string& build, const Cluster& cluster, const std::string& mode)
      : child_{build, *paths_in("WHYLAG_GO_MODULE", {WHYLAG_UNIT_SOURCES "/../workloads/go"}).begin(),
               WHYLAG_UNIT_SOURCES "/clients/go_consumers.go", cluster.address() + " " + mode} {}

  [[nodiscard]] Pid pid() const { return child_.pid(); }

  // The number that the program printed after this word.
  [[nodiscard]] std::uint64_t said(const std::string& word) const {
    for (const std::string& line : child_.said()) {
      if (line.starts_with(word + " ")) return std::stoull(line.substr(word.size()));
    }
    throw std::runtime_error("it did not say " + word);
  }

  Duty duty_of(const std::string& role) {
    const runtimes::Task task = reader_.read(light_task(said(role))).value();
    const Duty duty = states_.duty_of(*reader_.just_read(task.id), task);
    return duty == Duty::unknown ? duties_.duty_of(*reader_.just_read(task.id)) : duty;
  }

  // By group. Each reading is a second after the last, so that all is news.
  std::map<std::string, ClientState> read() {
    now_ += std::chrono::seconds{1};
    if (states_.wants_search(now_)) states_.search(now_);
    std::map<std::string, ClientState> read;
    for (const ClientState& state : states_.news(now_)) read[state.group.value_or("")] = state;
    if (const Obstacle why = states_.why_unread()) throw std::runtime_error(*why);
    return read;
  }

 private:
  ChildGo child_;
  std::unique_ptr<runtimes::TaskReader> tasks_ = child_.reader();
  runtimes::go::GoroutineReader& reader_ = dynamic_cast<runtimes::go::GoroutineReader&>(*tasks_);
  clients::go::States states_{*reader_.process()};
  clients::go::Duties duties_{*reader_.process()};
  Instant now_;
};

// The clients go on for a moment after their handlers have hung.
template <typename Read, typename Matcher>
void expect_soon(const Read& read, const Matcher& matcher) {
  for (int tries = 0; tries < 1000 && !testing::Value(read(), matcher); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  EXPECT_THAT(read(), matcher);
}

Lines account_of(const ClientState& state) {
  Lines lines;
  for (const auto& each : state.partitions) {
    lines.push_back(fmt::format("{}/{} at {}, committed {}, of {}{}", each.partition.topic, each.partition.partition,
                                each.position.value_or(-1), each.committed.value_or(-1), each.end.value_or(-1),
                                each.is_paused ? ", paused" : ""));
  }
  return lines;
}

void expect_accounts(Consumers& consumers) {
  using testing::ElementsAre;
  using testing::StartsWith;
  const auto account = [&](const char* group) { return [&, group] { return account_of(consumers.read()[group]); }; };
  expect_soon(account("sarama"),
              ElementsAre("orders/0 at 6, committed -1, of 20", "orders/1 at 3, committed 3, of 3, paused"));
  expect_soon(account("franz"),
              ElementsAre("orders/0 at 6, committed 4, of 20", StartsWith("orders/1 at 0, committed -1")));
  expect_soon(account("kafka-go"), ElementsAre("orders/0 at 6, committed -1, of 20", StartsWith("orders/1 at ")));
  auto states = consumers.read();
  EXPECT_EQ(states.size(), 3);
  for (const auto& [group, state] : states) {
    EXPECT_EQ(state.client_id, "till") << group;
    EXPECT_EQ(state.membership, Membership::stable) << group;
  }
  EXPECT_EQ(states["sarama"].partitions.at(0).handler, light_task(consumers.said("sarama")));
  EXPECT_EQ(states["sarama"].partitions.at(1).handler, light_task(consumers.said("sarama-idle")));
  EXPECT_TRUE(states["franz"].partitions.at(1).is_paused);
}

// A copy of all that the process can read, in a sparse file.
Descriptor copy_of_memory(Pid pid) {
  constexpr std::size_t kStep = std::size_t{64} << 10U;
  Descriptor copy{memfd_create("go", 0)};
  const runtimes::Memory memory{pid};
  const std::vector<std::uint8_t> zeros(kStep);
  std::ifstream maps{runtimes::proc_path(pid, "maps")};
  for (std::string range, rights, rest; maps >> range >> rights && std::getline(maps, rest);) {
    const std::uint64_t end = std::stoull(range.substr(range.find('-') + 1), nullptr, 16);
    for (std::uint64_t at = std::stoull(range, nullptr, 16); rights[0] == 'r' && at < end; at += kStep) {
      const auto bytes = memory.bytes_at(at, kStep);
      if (bytes != zeros && !bytes.empty() &&
          pwrite(copy.get(), bytes.data(), bytes.size(), static_cast<off_t>(at)) < 0)
        throw std::system_error(errno, std::generic_category(), "pwrite");
    }
  }
  return copy;
}

// Words that are not zero, in the heap's objects that these lead to.
std::vector<runtimes::Address> words_near(const runtimes::Memory& memory, std::vector<runtimes::Address> objects) {
  std::set<runtimes::Address> seen{objects.begin(), objects.end()};
  const runtimes::Address heap = objects.at(0) >> 32U;
  std::vector<runtimes::Address> words;
  for (std::size_t next = 0; next < std::min<std::size_t>(objects.size(), 2000); ++next) {
    for (auto at = objects[next]; const std::uint64_t word : memory.at<std::array<std::uint64_t, 32>>(objects[next])) {
      if (word != 0) words.push_back(at);
      if (word >> 32U == heap && word % runtimes::kWordBytes == 0 && seen.insert(word).second) objects.push_back(word);
      at += runtimes::kWordBytes;
    }
  }
  return words;
}

// Nothing that is in a process may crash or hang the reader.
void read_with_damage(Pid pid, int rounds) {
  const Descriptor copy = copy_of_memory(pid);
  const auto process =
      runtimes::go::Process::open(pid, open_by_path, runtimes::Memory{Descriptor{dup(copy.get())}}).value();
  const runtimes::Memory& memory = process->types().memory();
  clients::go::States sound{*process};
  sound.search({});
  std::vector<runtimes::Address> roots;
  for (const ClientState& state : sound.news({})) roots.push_back(static_cast<runtimes::Address>(state.client));
  ASSERT_FALSE(roots.empty());
  for (const auto& each : process->goroutines().list()) roots.push_back(each.address);
  const auto words = words_near(memory, roots);
  const auto put = [&](runtimes::Address address, std::uint64_t word) {
    EXPECT_GT(pwrite(copy.get(), &word, sizeof(word), static_cast<off_t>(address)), 0);
  };
  std::mt19937_64 random{20261225};
  for (int round = 0; round < rounds; ++round) {
    std::map<runtimes::Address, std::uint64_t> originals;
    for (std::size_t count = words.size() / 100; count > 0; --count) {
      const runtimes::Address place = words[random() % words.size()];
      originals.emplace(place, memory.at(place));
      put(place, std::array{random() >> random() % 64, memory.at(words[random() % words.size()]), place}.at(count % 3));
    }
    clients::go::States states{*process};
    states.search({});
    EXPECT_LE(states.news({}).size(), 16);
    for (const auto& [place, word] : originals) put(place, word);
  }
}

TEST(GoClients, HandlersThatHungEarlierAreFoundWithTheirPartitionsAndOffsets) {
  for (const auto& build : go_builds()) {
    SCOPED_TRACE(build);
    const Cluster cluster;
    cluster.produce(0, 20);
    cluster.produce(1, 3);
    Consumers consumers{build, cluster, "hang"};
    expect_accounts(consumers);
    const std::map<std::string, Duty> duties{{"sarama", Duty::handling},   {"franz", Duty::handling},
                                             {"kafka-go", Duty::handling}, {"sarama-idle", Duty::polling},
                                             {"idle", Duty::polling},      {"before", Duty::unknown},
                                             {"starter", Duty::unknown},   {"closure", Duty::handling},
                                             {"interface", Duty::polling}, {"once", Duty::unknown}};
    for (const auto& duty : duties) {
      SCOPED_TRACE(duty.first);
      expect_soon([&] { return consumers.duty_of(duty.first); }, duty.second);
    }
    read_with_damage(consumers.pid(), go_readings() / 20);
    kill(static_cast<pid_t>(consumers.pid()), SIGUSR1);
    expect_soon([&] { return consumers.duty_of("interface"); }, Duty::handling);
    int times_left = 0;
    expect_soon([&] { return times_left += consumers.read()["franz"].membership == Membership::left ? 1 : 0; }, 1);
  }
}

// The application notes a record just after it was given it, so a position may be one further on.
TEST(GoClients, PositionsAreTrueWhileRecordsFlowAndTheHeapIsCollected) {
  for (const auto& build : go_builds()) {
    SCOPED_TRACE(build);
    const Cluster cluster;
    Consumers consumers{build, cluster, "flow"};
    const runtimes::Memory memory{consumers.pid()};
    const auto taken = [&] {
      std::map<std::string, std::array<Offset, 2>> offsets;
      for (const std::string group : {"sarama", "franz", "kafka-go"})
        offsets[group] = memory.at<std::array<Offset, 2>>(consumers.said("taken-" + group));
      return offsets;
    };
    std::map<std::string, int> positions{{"sarama", 0}, {"franz", 0}, {"kafka-go", 0}};
    Offset produced = 0;
    for (int round = 0; std::ranges::any_of(positions, [](const auto& each) { return each.second < go_readings(); });
         ++round) {
      ASSERT_LT(round, 100 * go_readings()) << testing::PrintToString(positions);
      const auto before = taken();
      if (produced - before.at("franz")[0] < 400) {
        for (const std::int32_t partition : {0, 1}) cluster.produce(partition, 300);
        produced += 300;
      }
      const auto states = consumers.read();
      const auto after = taken();
      if (states.size() < positions.size() || before == after)
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
      for (const auto& [group, state] : states) {
        for (const auto& each : state.partitions) {
          const auto index = static_cast<std::size_t>(each.partition.partition);
          ASSERT_EQ(each.partition.topic, "orders");
          ASSERT_LE(each.end, produced);
          if (!each.position || before.at(group).at(index) < 0) continue;
          ASSERT_GT(each.position, before.at(group).at(index)) << group;
          ASSERT_LE(each.position, after.at(group).at(index) + 2) << group;
          ++positions.at(group);
        }
      }
    }
  }
}

}  // namespace
}  // namespace whylag::test::go_clients
