// Stacks of real JVMs, against what those say themselves.
#include <gmock/gmock.h>

#include <regex>

#include "support/child_runtime.h"
#include "support/directory.h"

namespace whylag::test {
namespace {

using runtimes::Frame;

std::set<std::string> installed_jdks() {
  std::set<std::string> homes;
  for (const auto& home : std::filesystem::directory_iterator{"/usr/lib/jvm"}) {
    if (exists(home.path() / "bin/javac")) homes.insert(canonical(home.path()));
  }
  return paths_in("WHYLAG_JDKS", homes);
}

int version_of_jdk(const std::string& home) {
  constexpr std::string_view kKey = "JAVA_VERSION=\"";
  std::ifstream release{home + "/release"};
  for (std::string line; std::getline(release, line);) {
    if (line.starts_with(kKey)) return std::stoi(line.substr(kKey.size()));
  }
  return 0;
}

ChildRuntime run_stacks(const std::string& home, const std::string& options, const std::string& mode) {
  static const TemporaryDirectory directory;
  const std::string classes = fmt::format("{}/{}", directory.path(), std::hash<std::string>{}(home));
  if (std::filesystem::create_directory(classes)) {
    run_in_shell(fmt::format("{}/bin/javac -J-XX:TieredStopAtLevel=1 -d {} {}/runtimes/Stacks.java", home, classes,
                             WHYLAG_UNIT_SOURCES));
  }
  return ChildRuntime{fmt::format("{}/bin/java -Xmx64m -cp {} {} Stacks {}", home, classes, options, mode)};
}

struct DumpedThread {
  pid_t id = 0;
  std::vector<std::string> frames;
};

// With no module, no address of a hidden class, and no place where there is no line.
std::map<std::string, DumpedThread> threads_in(const std::vector<std::string>& dump) {
  const std::regex heading{R"re(^"([^"]+)".* nid=(\w+))re"};
  const std::regex frame{R"(^\tat ([^/(]+)(?:/\w+(\.\w+))?\((?:.*/)?(?:(.*:\d+)|.*)\))"};
  std::map<std::string, DumpedThread> threads;
  DumpedThread* thread = nullptr;
  for (const std::string& line : dump) {
    std::smatch parts;
    if (std::regex_search(line, parts, heading)) {
      thread = &(threads[parts[1]] = {std::stoi(parts[2], nullptr, 0)});
    } else if (thread != nullptr && std::regex_search(line, parts, frame)) {
      thread->frames.push_back(parts.format("$1$2 $3"));
    }
  }
  return threads;
}

std::vector<std::string> as_dumped(const std::vector<Frame>& frames) {
  std::vector<std::string> dumped;
  dumped.reserve(frames.size());
  for (const Frame& each : frames) {
    dumped.push_back(fmt::format("{}{}{} {}", each.package, each.package.empty() ? "" : ".", each.function,
                                 each.line == 0 ? "" : fmt::format("{}:{}", each.file, each.line)));
  }
  return dumped;
}

void expect_stacks_as_dumped(const std::string& home, const ChildRuntime& jvm) {
  ASSERT_TRUE(jvm.is_recognised());
  const auto threads = threads_in(lines_from(run_in_shell(fmt::format("{}/bin/jstack {}", home, jvm.pid()))));
  for (const char* name : {"inlined", "deoptimised", "reflected", "initialising", "deep", "Finalizer"}) {
    const DumpedThread& dumped = threads.at(name);
    const runtimes::Frames read = jvm.frames_of(jvm.interrupt(dumped.id));
    EXPECT_THAT(as_dumped(read.frames), testing::ElementsAreArray(first_of(dumped.frames, WL_STACK_FRAMES))) << name;
    EXPECT_EQ(read.is_cut_short, dumped.frames.size() > WL_STACK_FRAMES) << name;
  }
}

TEST(HotSpot, BlockedThreadsHaveTheFramesAndLinesThatJstackShows) {
  ASSERT_FALSE(installed_jdks().empty());
  for (const std::string& home : installed_jdks()) {
    for (const std::string code : {"-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"}) {
      SCOPED_TRACE(fmt::format("{} {}", home, code));
      expect_stacks_as_dumped(
          home, run_stacks(home, code + " -Xbatch '-XX:CompileCommand=dontinline,*Gate.pass'", "blocked"));
    }
  }
}

bool is_own(const Frame& frame) { return frame.file == "Stacks.java"; }

// The program has printed every call that it makes between its own methods.
void expect_only_real_calls(const ChildRuntime& jvm) {
  constexpr int kSamples = 1000;
  ASSERT_TRUE(jvm.is_recognised());
  const std::set<std::string> calls{jvm.said().begin(), jvm.said().end()};
  int walked = 0;
  for (int i = 0; i < kSamples; ++i) {
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    const auto [frames, is_cut_short] = jvm.frames_of(jvm.interrupt(std::stoi(jvm.said().at(1))));
    for (std::size_t caller = 1; caller < frames.size(); ++caller) {
      if (!is_own(frames[caller]) || !is_own(frames[caller - 1])) continue;
      const std::string call =
          fmt::format("{}:{} calls {}", frames[caller].function, frames[caller].line, frames[caller - 1].function);
      EXPECT_TRUE(calls.contains(call)) << call << " in " << testing::PrintToString(as_dumped(frames));
    }
    // A virtual thread's outer frames are in the heap once it has yielded.
    walked += !is_cut_short || std::ranges::count(frames, "Stacks$Busy.run", &Frame::function) != 0 ? 1 : 0;
    if (is_cut_short) continue;
    EXPECT_THAT(frames.back().function, testing::AnyOf("Thread.run", "Continuation.enter", "ForkJoinWorkerThread.run"));
  }
  fmt::print("measured: {} of {} stacks are whole, or reach the thread's own loop\n", walked, kSamples);
  EXPECT_GT(walked, kSamples * 8 / 10);
}

TEST(HotSpot, ARunningThreadShowsOnlyCallsThatItMakesWhileCodeIsCompiledAndUnloaded) {
  ASSERT_FALSE(installed_jdks().empty());
  for (const std::string& home : installed_jdks()) {
    SCOPED_TRACE(home);
    expect_only_real_calls(run_stacks(home, "", "busy"));
    if (version_of_jdk(home) >= 21)
      expect_only_real_calls(run_stacks(home, "-Djdk.virtualThreadScheduler.maxPoolSize=1", "virtual"));
  }
}

}  // namespace
}  // namespace whylag::test
