// Which threads and tasks of a real Python program hold records, though none was seen to take any.
#include <gmock/gmock.h>

#include "clients/librdkafka/memory.h"
#include "clients/python/consumers.h"
#include "clients/python/duties.h"
#include "support/child_runtime.h"

namespace whylag::test::python_duties {
namespace {

constexpr int kTries = 500;
constexpr std::array kDutyNames{"unknown", "polling", "handling"};

class Service {
 public:
  explicit Service(const std::string& python)
      : child_{fmt::format("{} {}/clients/python_consumers.py", python, WHYLAG_UNIT_SOURCES)} {}

  [[nodiscard]] const ChildRuntime& child() const { return child_; }

  // Of those whose names begin with one.
  std::map<std::string, std::string> duties() {
    auto& tasks = dynamic_cast<runtimes::python::Tasks&>(*reader_);
    std::map<std::string, std::string> found;
    for (const auto& listed : tasks.list()) {
      const auto task = tasks.read(listed.id);
      if (!task) continue;
      const auto& wait = tasks.last_reading().wait;
      const Duty duty = duties_.of(tasks, wait && is_queue_of_records(wait->futex()));
      const auto is_named = [&](const char* name) { return task->name.starts_with(name); };
      if (duty != Duty::unknown || std::ranges::any_of(kDutyNames, is_named))
        found[task->name] = kDutyNames.at(static_cast<std::size_t>(duty));
    }
    return found;
  }

  // Of the consumers that its tasks lead to.
  std::vector<ClientState> states() {
    auto& tasks = dynamic_cast<runtimes::python::Tasks&>(*reader_);
    clients::python::Consumers consumers;
    for (const auto& listed : tasks.list()) {
      if (tasks.read(listed.id)) consumers.search(tasks, std::chrono::steady_clock::now());
    }
    return consumers.read(tasks.objects());
  }

 private:
  // A queue points to its client.
  [[nodiscard]] bool is_queue_of_records(std::uint64_t futex) const {
    return std::ranges::any_of(memory_.words_at(futex / 8 * 8, 12), [&](std::uint64_t word) {
      const auto group = memory_.group_of(ClientHandle{word});
      return group && futex >= group->queue && futex < clients::futexes_of_queue(group->queue).end;
    });
  }

  ChildRuntime child_;
  Pid pid_{static_cast<std::uint32_t>(child_.pid())};
  clients::ClientMemory memory_{pid_};
  std::unique_ptr<runtimes::TaskReader> reader_ = runtimes::python::Tasks::open(pid_, open_by_path).value();
  clients::python::Duties duties_;
};

TEST(PythonDuties, HandlersThatHungEarlierAreToldFromPollersAndBystanders) {
  const auto is_as_named = [](const auto& entry) { return entry.first.starts_with(entry.second); };
  for (const std::string& python : paths_in("WHYLAG_KAFKA_PYTHONS", {WHYLAG_CORPUS "/../python/bin/python"})) {
    SCOPED_TRACE(python);
    Service service{python};
    auto duties = service.duties();
    // The last of them may not have reached its poll.
    for (int i = 0; i < kTries && !std::ranges::all_of(duties, is_as_named); ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
      duties = service.duties();
    }
    EXPECT_THAT(duties, testing::Each(testing::Truly(is_as_named)));
    EXPECT_EQ(duties.size(), std::stoul(service.child().said().at(1)));

    // Nothing in its code says that it polls, but it was seen to.
    kill(service.child().pid(), SIGUSR1);
    for (int i = 0; i < kTries && duties["polling then_handling"] != "handling"; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
      duties = service.duties();
    }
    EXPECT_EQ(duties["polling then_handling"], "handling");
  }
}

TEST(PythonConsumers, AreFoundByTheirTasksAndHaveTheirPositions) {
  for (const std::string& python : paths_in("WHYLAG_KAFKA_PYTHONS", {WHYLAG_CORPUS "/../python/bin/python"})) {
    SCOPED_TRACE(python);
    std::set<std::string> libraries;
    for (const ClientState& state : Service{python}.states()) {
      EXPECT_EQ(state.broker_ports.size(), 1U);
      const ClientState::Partition& read = state.partitions.at(0);
      if (read.partition.topic != "full") continue;
      EXPECT_EQ(std::tuple(read.partition.partition, read.position, read.end), std::tuple(0, 1, 1));
      libraries.insert(state.client_id.substr(0, state.client_id.find('-')));
    }
    EXPECT_THAT(libraries, testing::ElementsAre("aiokafka", "kafka"));
  }
}

}  // namespace
}  // namespace whylag::test::python_duties
