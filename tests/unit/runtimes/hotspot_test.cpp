// Stacks of real JVMs, against what those say themselves.
#include <gmock/gmock.h>

#include "support/directory.h"
#include "support/jdks.h"

namespace whylag::test {
namespace {

using runtimes::Frame;

ChildRuntime run_stacks(const std::string& home, const std::string& options, const std::string& mode) {
  static const TemporaryDirectory directory;
  const std::string classes = fmt::format("{}/{}", directory.path(), std::hash<std::string>{}(home));
  if (std::filesystem::create_directory(classes)) {
    run_in_shell(fmt::format("{}/bin/javac -J-XX:TieredStopAtLevel=1 -d {} {}/runtimes/Stacks.java", home, classes,
                             WHYLAG_UNIT_SOURCES));
  }
  return ChildRuntime{fmt::format("{}/bin/java -Xmx64m -cp {} {} Stacks {}", home, classes, options, mode)};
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
