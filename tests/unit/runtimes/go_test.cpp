#include <gmock/gmock.h>

#include "runtimes/go/functions.h"
#include "runtimes/go/samples.h"
#include "runtimes/libraries.h"
#include "support/go_program.h"

namespace whylag::test::goroutines {
namespace {

using runtimes::Task;
using Lines = std::vector<std::string>;

constexpr const char* kModule = WHYLAG_UNIT_SOURCES "/runtimes/goroutines";

Lines lines_of(const Task& task) {
  Lines lines;
  for (const auto& frame : task.frames.frames)
    lines.push_back(fmt::format("{} {}:{}", frame.function, frame.file, frame.line));
  return lines;
}

// A goroutine's heading, then two lines for each frame: the call, and its place.
std::map<TaskId, Lines> dump_in(const Lines& said) {
  const auto last_part = [](const std::string& path) { return path.substr(path.find_last_of("/\t") + 1); };
  std::map<TaskId, Lines> dump;
  TaskId task{};
  for (std::size_t at = 1; at < said.size(); ++at) {
    if (said[at].starts_with("goroutine ")) task = light_task(std::stoul(said[at].substr(10)));
    if (!said[at].starts_with('\t') || said[at - 1].starts_with("created by")) continue;
    dump[task].push_back(last_part(said[at - 1].substr(0, said[at - 1].rfind('('))) + " " +
                         last_part(said[at].substr(0, said[at].find(" +0x"))));
  }
  return dump;
}

// By the function that each was started with.
std::map<std::string, Task> read_all(runtimes::TaskReader& reader) {
  std::map<std::string, Task> tasks;
  for (const auto& listed : reader.list()) {
    const auto task = reader.read(listed.id);
    if (task && !task->frames.frames.empty()) tasks[task->frames.frames.back().function] = *task;
  }
  return tasks;
}

void expect_frames_of_dump(const ChildGo& child, runtimes::TaskReader& reader) {
  const auto dump = dump_in(child.said());
  EXPECT_GE(dump.size(), 16);
  for (const auto& [id, lines] : dump) {
    const Task task = reader.read(id).value_or(Task{});
    EXPECT_EQ(lines_of(task), lines) << task.name;
    EXPECT_FALSE(task.frames.is_cut_short);
    EXPECT_EQ(task.wait_id, reader.read(id).value_or(Task{}).wait_id);
    for (const auto& frame : task.frames.frames)
      EXPECT_EQ(is_library(frame), frame.file != "main.go" && frame.file != "cgo.go") << frame.function;
  }
}

void expect_waits(const ChildGo& child, std::map<std::string, Task> tasks) {
  const std::map<Awaiting, Lines> waits{
      {Awaiting::task, {"receives", "generic", "sends", "selects", "joins", "awaitsCondition", "faults", "getsHTTP1"}},
      {Awaiting::timer, {"sleeps", "awaitsTimer"}},
      {Awaiting::lock, {"locks", "readLocks"}},
      {Awaiting::peer, {"readsSocket", "writesSocket"}}};
  for (const auto& [awaiting, functions] : waits) {
    for (const auto& function : functions) EXPECT_EQ(tasks["main." + function].awaiting, awaiting) << function;
  }
  for (const std::string function : {"main.readsSocket", "main.writesSocket", "main.getsHTTP1", "main.getsHTTP2"})
    EXPECT_THAT(child.said(), testing::Contains(fmt::format("socket {} {}", function, tasks[function].descriptor)));
  EXPECT_EQ(tasks["main.selects"].descriptor, -1);
  EXPECT_EQ(tasks["main.readsSocket"].frames.frames.at(0).package, "internal/poll");
}

// As if it had been sampled there, in native code.
void expect_lines_of_sample(runtimes::TaskReader& reader, const Task& task) {
  auto& goroutines = dynamic_cast<runtimes::go::GoroutineReader&>(reader);
  ASSERT_TRUE(reader.read(task.id));
  const runtimes::go::Goroutine& goroutine = *goroutines.just_read(task.id);
  std::vector<__u64> addresses{1};
  addresses.push_back(goroutine.activations.front().site->address + 1);
  for (const auto& each : goroutine.activations) addresses.push_back(goroutine.word_at(each.top));
  const auto [native_count, own] = runtimes::go::name_sample(goroutines.process()->code(), addresses);
  EXPECT_EQ(native_count, 1);
  EXPECT_FALSE(own.is_cut_short);
  EXPECT_EQ(own.frames.at(0).function, "runtime.gopark");
  EXPECT_THAT(lines_of({.frames = own}), testing::IsSupersetOf(lines_of(task)));
}

TEST(Goroutines, HaveTheFramesOfGosOwnDumpAndSayWhatTheyWaitFor) {
  for (const auto& build : go_builds()) {
    SCOPED_TRACE(build);
    const ChildGo child{build, kModule, ".", "1000"};
    const auto reader = child.reader();
    std::map<std::uint64_t, int> by_origin;
    for (const auto& listed : reader->list()) ++by_origin[listed.origin];
    EXPECT_THAT(by_origin, testing::Contains(testing::Pair(testing::Ne(0), 1000)));
    expect_frames_of_dump(child, *reader);
    expect_waits(child, read_all(*reader));
    expect_lines_of_sample(*reader, read_all(*reader).at("main.receives"));
    EXPECT_FALSE(reader->read(task_of(Tid{1})));
    const Descriptor file{open(child.file().c_str(), O_RDONLY | O_CLOEXEC)};
    const std::array<std::string_view, 1> names{"main.rock"};
    EXPECT_THAT(runtimes::find_go_functions(runtimes::ElfFile{file}, names), testing::Optional(testing::SizeIs(1)));
  }
}

// Outwards from the innermost of the three, each must be called by the one before it, and always from the same line.
bool is_true_to_the_game(const Task& task, std::map<std::string, std::uint32_t>& call_lines) {
  const std::map<std::string, Lines> callers{{"main.rock", {"main.scissors", "main.churns"}},
                                             {"main.paper", {"main.rock"}},
                                             {"main.scissors", {"main.paper"}},
                                             {"time.Sleep", {"main.scissors"}}};
  const auto& frames = task.frames.frames;
  for (std::size_t at = 1; at < frames.size(); ++at) {
    const auto known = callers.find(frames[at - 1].function);
    if (known == callers.end() || std::ranges::count(known->second, frames[at].function) == 0) return false;
    if (call_lines.emplace(known->first + frames[at].function, frames[at].line).first->second != frames[at].line)
      return false;
  }
  return true;
}

TEST(Goroutines, GiveNoFalseFrameWhileStacksGrowShrinkAndAreReused) {
  for (const auto& build : go_builds()) {
    SCOPED_TRACE(build);
    const ChildGo child{build, kModule, ".", "churn"};
    const auto reader = child.reader();
    const auto dump = dump_in(child.said());
    std::map<std::string, std::uint32_t> call_lines;
    std::set<std::uint64_t> waits_of_ticker;
    for (int whole = 0, rounds = 0; whole < go_readings() || waits_of_ticker.size() < 10; ++rounds) {
      ASSERT_LT(rounds, 100'000);
      for (const auto& listed : reader->list()) {
        if (dump.contains(listed.id) && rounds % 64 != 0) continue;
        const Task task = reader->read(listed.id).value_or(Task{});
        if (task.frames.frames.empty()) continue;
        if (dump.contains(task.id)) {
          ASSERT_EQ(lines_of(task), dump.at(task.id));
        } else if (task.frames.frames.back().function == "main.ticks" && task.awaiting == Awaiting::timer) {
          waits_of_ticker.insert(task.wait_id);
        } else if (std::ranges::count(task.frames.frames, "main.rock", &runtimes::Frame::function) > 0) {
          ASSERT_TRUE(is_true_to_the_game(task, call_lines)) << testing::PrintToString(lines_of(task));
          ++whole;
        }
      }
    }
  }
}

TEST(Goroutines, AProgramInAnotherLanguageHasNone) {
  const auto opened = runtimes::go::GoroutineReader::open(Pid{static_cast<std::uint32_t>(getpid())}, open_by_path);
  ASSERT_TRUE(opened);
  EXPECT_EQ(*opened, nullptr);
}

TEST(GoSources, TheApplicationsFilesAreToldFromLibraries) {
  const runtimes::go::Sources whole{"/usr/local/go/src/", "github.com/Shop/billing"};
  EXPECT_FALSE(whole.is_library("/src/internal/price.go"));
  EXPECT_FALSE(whole.is_library("/go/pkg/mod/github.com/!shop/billing@v1.2.0/price.go"));
  EXPECT_TRUE(whole.is_library("/usr/local/go/src/net/http/client.go"));
  EXPECT_TRUE(whole.is_library("/go/pkg/mod/github.com/!i!b!m/sarama@v1.62.0/consumer.go"));
  EXPECT_TRUE(whole.is_library("/src/vendor/github.com/IBM/sarama/consumer.go"));
  EXPECT_TRUE(whole.is_library("<autogenerated>"));
  const runtimes::go::Sources trimmed{"", "billing"};
  EXPECT_FALSE(trimmed.is_library("billing/internal/price.go"));
  EXPECT_FALSE(trimmed.is_library("./main.go"));
  EXPECT_TRUE(trimmed.is_library("net/http/client.go"));
  EXPECT_TRUE(trimmed.is_library("github.com/IBM/sarama@v1.62.0/consumer.go"));
}

TEST(GoSources, AFunctionIsNamedWithoutItsFoldersOrTypeArguments) {
  const auto frame = runtimes::go::frame_of("gopkg.in/yaml%2ev3.(*Set[go.shape.*a/b.C]).Add", "/a/set.go", 7, {});
  EXPECT_EQ(frame.package, "gopkg.in/yaml.v3");
  EXPECT_EQ(frame.function, "yaml%2ev3.(*Set[...]).Add");
  EXPECT_EQ(frame.file, "set.go");
}

}  // namespace
}  // namespace whylag::test::goroutines
