// Stacks of real Pythons, against what those say themselves.
#include <gmock/gmock.h>

#include "support/child_runtime.h"

namespace whylag::test {
namespace {

std::set<std::string> pythons() { return paths_in("WHYLAG_PYTHONS", {"/usr/bin/python3"}); }

ChildRuntime run_script(const std::string& python, const std::string& mode) {
  return ChildRuntime{fmt::format("{} -X utf8 {}/runtimes/stacks.py {}", python, WHYLAG_UNIT_SOURCES, mode)};
}

std::string with_line(const runtimes::Frame& frame) { return fmt::format("{}:{}", frame.function, frame.line); }

TEST(Python, ABlockedThreadHasTheFramesAndLinesThatPythonShows) {
  for (const std::string& python : pythons()) {
    for (const char* mode : {"blocked", "deep"}) {
      const ChildRuntime child = run_script(python, mode);
      ASSERT_TRUE(child.is_recognised()) << python;
      const std::vector own(child.said().begin() + 2, child.said().end() - 1);
      const auto [frames, is_cut_short] = child.frames_of(child.interrupt(std::stoi(child.said().at(1))));
      std::vector<std::string> read;
      std::ranges::transform(frames, std::back_inserter(read), with_line);
      ASSERT_THAT(read, testing::ElementsAreArray(first_of(own, WL_STACK_FRAMES))) << python;
      EXPECT_EQ(frames.front().file, "stacks.py");
      EXPECT_EQ(is_cut_short, own.size() > WL_STACK_FRAMES);
    }
  }
}

TEST(Python, ARunningThreadShowsOnlyCallsThatItMakesWhileCodeIsMadeAndFreed) {
  constexpr int kSamples = 500;
  for (const std::string& python : pythons()) {
    const ChildRuntime child = run_script(python, "busy");
    ASSERT_TRUE(child.is_recognised()) << python;
    const std::set<std::string> calls{child.said().begin(), child.said().end()};
    int whole = 0;
    for (int i = 0; i < kSamples; ++i) {
      std::this_thread::sleep_for(std::chrono::microseconds{200});
      const auto [frames, is_cut_short] = child.frames_of(child.interrupt(std::stoi(child.said().at(1))));
      whole += is_cut_short ? 0 : 1;
      // The innermost may be a call that is not on the way to note().
      for (std::size_t caller = 2; caller < frames.size(); ++caller) {
        const std::string call = with_line(frames[caller]) + " calls " + frames[caller - 1].function;
        EXPECT_TRUE(calls.contains(call)) << python << ": " << call;
      }
    }
    fmt::print("measured: {} of {} stacks are whole\n", whole, kSamples);
    EXPECT_GT(whole, kSamples / 2) << python;
  }
}

}  // namespace
}  // namespace whylag::test
