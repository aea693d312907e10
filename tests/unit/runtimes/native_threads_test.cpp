// The blocked threads of a real program, against the functions and lines that it says it went through.
#include <gmock/gmock.h>

#include "clients/librdkafka/duties.h"
#include "clients/librdkafka/memory.h"
#include "runtimes/libraries.h"
#include "support/child_runtime.h"
#include "support/directory.h"

namespace whylag::test::native_threads {
namespace {

using runtimes::Task;
using testing::ElementsAre;

constexpr int kPatience = 3000;

std::string compiled(const std::string& options, const std::string& program) {
  lines_from(run_in_shell(fmt::format("g++ -w {} {}/runtimes/native_threads.cc -o {} -lrdkafka -lrdkafka++", options,
                                      WHYLAG_UNIT_SOURCES, program)));
  return program;
}

class Program {
 public:
  explicit Program(const std::string& options) : child_{compiled(options, directory_.path() + "/threads")} {}

  // Once it is blocked.
  Task thread(const std::string& name) {
    for (int tries = 0; tries < kPatience; ++tries) {
      for (const auto& listed : reader_.list()) {
        const auto task =
            runtimes::name_of_thread(pid_, thread_of(listed.id)) == name ? reader_.read(listed.id) : std::nullopt;
        if (task && task->wait_id != 0) return *task;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    return {};
  }

  // Innermost first.
  [[nodiscard]] std::vector<std::string> own_account_of(const std::string& name) const {
    std::vector<std::string> lines;
    for (const std::string& line : child_.said()) {
      if (line.starts_with(name + "|")) lines.insert(lines.begin(), line.substr(name.size() + 1));
    }
    return lines;
  }

  Duty duty_of(const std::string& name, bool is_a_consumer_neglected) {
    thread(name);
    const auto queue =
        clients::ClientMemory{pid_}.identify(ClientHandle{std::stoull(child_.said().at(1))}).queues.at(0);
    const runtimes::Address futex = reader_.last_reading().wait->futex();
    return duties_.of(reader_, {queue.begin <= futex && futex < queue.end, false, is_a_consumer_neglected});
  }

  [[nodiscard]] pid_t pid() const { return child_.pid(); }
  runtimes::TaskReader& reader() { return reader_; }

 private:
  TemporaryDirectory directory_;
  ChildRuntime child_;
  Pid pid_{static_cast<std::uint32_t>(child_.pid())};
  runtimes::native::ThreadReader reader_{pid_, open_by_path};
  clients::librdkafka::Duties duties_;
};

// Without their namespaces and classes, as __func__ has them.
std::vector<std::string> own_frames_of(const Task& task, bool with_lines = true) {
  std::vector<std::string> lines;
  for (const runtimes::Frame& frame : task.frames.frames) {
    const std::string name = frame.function.substr(frame.function.rfind(':') + 1);
    if (!runtimes::is_library(frame)) lines.push_back(with_lines ? fmt::format("{}:{}", name, frame.line) : name);
  }
  return lines;
}

TEST(NativeThreads, ABlockedThreadHasItsFunctionsAndLinesWithOrWithoutFramePointers) {
  for (const char* options : {"-g -O2 -fomit-frame-pointer", "-g -gz -O0 -no-pie"}) {
    SCOPED_TRACE(options);
    Program program{options};
    for (const char* name : {"handler", "napper"}) {
      const Task task = program.thread(name);
      EXPECT_EQ(own_frames_of(task), program.own_account_of(name));
      EXPECT_FALSE(task.frames.is_cut_short);
      EXPECT_EQ(program.thread(name).wait_id, task.wait_id);
    }
    const Stack stack = runtimes::join({}, program.thread("handler").frames);
    EXPECT_EQ(stack.code.value().function, "billing::Ledger::ask");
    EXPECT_EQ(stack.code.value().file, "native_threads.cc");
    EXPECT_EQ(program.thread("napper").awaiting, Awaiting::timer);

    // Nothing says how much alloca() took.
    const Task reporter = program.thread("reporter");
    EXPECT_THAT(own_frames_of(reporter), ElementsAre(program.own_account_of("reporter").front()));
    EXPECT_TRUE(reporter.frames.is_cut_short);
  }
}

TEST(NativeThreads, NoFrameIsFalseOfAThreadThatKeepsWaking) {
  Program program{"-O2"};
  const TaskId churner = program.thread("churner").id;
  const std::vector<std::string> deepest{"step4", "step3", "step2", "step1", "churn", "run"};
  int whole = 0;
  for (int i = 0; (i < 2000 || whole == 0) && i < 1'000'000 && !HasFailure(); ++i) {
    const auto frames = own_frames_of(program.reader().read(churner).value(), false);
    if (frames.empty()) continue;
    ++whole;
    ASSERT_THAT(frames.size(), testing::AllOf(testing::Ge(3), testing::Le(deepest.size())));
    EXPECT_EQ(frames, std::vector(deepest.end() - std::ssize(frames), deepest.end()));
  }
  fmt::print("measured: {} stacks were checked\n", whole);
  EXPECT_GT(whole, 0);
}

TEST(NativeThreads, AStrippedProgramsHandlersAreToldFromItsOtherThreads) {
  Program program{"-O2 -s"};
  EXPECT_EQ(program.duty_of("handler", true), Duty::handling);
  EXPECT_EQ(program.duty_of("by object", true), Duty::handling);
  EXPECT_EQ(program.duty_of("handler", false), Duty::unknown);
  for (const char* name : {"napper", "reporter", "rdk:main"})
    EXPECT_EQ(program.duty_of(name, true), Duty::unknown) << name;

  EXPECT_EQ(program.duty_of("poller", false), Duty::polling);
  kill(program.pid(), SIGUSR1);
  for (int tries = 0; tries < kPatience && program.duty_of("poller", false) == Duty::polling; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  EXPECT_EQ(program.duty_of("poller", false), Duty::handling);
}

}  // namespace
}  // namespace whylag::test::native_threads
