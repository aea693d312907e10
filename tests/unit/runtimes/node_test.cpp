// Stacks of real Nodes, against the calls that the program makes.
#include <gmock/gmock.h>

#include "runtimes/node/sleep_reader.h"
#include "support/child_runtime.h"

namespace whylag::test {
namespace {

// Outermost first. The compiler may inline any of them.
constexpr std::array<std::string_view, 6> kCalls{"turn",  "made",  "prices.\u5b9a\u4ef7",
                                                 "debit", "score", "gr\u00f6\u00dfe"};

void expect_only_its_calls(const runtimes::Frames& stack, std::set<std::string>& seen) {
  auto callee = kCalls.end();
  for (const runtimes::Frame& frame : stack.frames) {
    const auto known = std::ranges::find(kCalls, frame.function);
    if (known != kCalls.end()) {
      EXPECT_LT(known, std::exchange(callee, known)) << frame.function;
      EXPECT_EQ(frame.file, frame.function == "made" ? "" : "functions.mjs");
      seen.insert(frame.function);
    } else if (frame.file == "functions.mjs") {
      EXPECT_THAT(frame.function, testing::AnyOf("make", "Ledger", "<anonymous> in functions.mjs"));
    }
  }
}

TEST(Node, ARunningThreadShowsOnlyCallsThatItMakesWhileCodeIsMadeAndFreed) {
  const int samples = secure_getenv("WHYLAG_NODES") == nullptr ? 500 : 5000;
  for (const std::string& node : paths_in("WHYLAG_NODES", {"node"})) {
    for (const char* options : {"--gc-interval=20000", "--no-opt"}) {
      SCOPED_TRACE(fmt::format("{} {}", node, options));
      const ChildRuntime child{fmt::format("{} {} {}/runtimes/functions.mjs", node, options, WHYLAG_UNIT_SOURCES)};
      ASSERT_TRUE(child.is_recognised());
      std::set<std::string> seen;
      int named = 0;
      for (int i = 0; i < samples && !HasFailure(); ++i) {
        std::this_thread::sleep_for(std::chrono::microseconds{300});
        const runtimes::Frames stack = child.frames_of(child.interrupt(child.pid()));
        named += stack.frames.empty() ? 0 : 1;
        expect_only_its_calls(stack, seen);
      }
      fmt::print("measured: {} of {} stacks have a function\n", named, samples);
      EXPECT_GT(named, samples / 2);
      EXPECT_THAT(seen, testing::UnorderedElementsAreArray(kCalls));
    }
  }
}

std::set<std::string> described(const std::vector<runtimes::node::Sleep>& sleeps) {
  std::set<std::string> all;
  for (const auto& [time, stack] : sleeps) {
    std::string text = std::to_string(time.length() / std::chrono::milliseconds{1});
    for (const runtimes::Frame& frame : stack.frames) text += " " + frame.function;
    all.insert(text + (stack.is_cut_short ? " ..." : ""));
  }
  return all;
}

TEST(Node, AnAwaitedTimerShowsItsStartAndItsAwaitersWhileTheCollectorMovesThem) {
  const std::set<std::string> truth{"600001 retry handle", "600002 throttle", "600003 deadline ..."};
  for (const std::string& node : paths_in("WHYLAG_NODES", {"node"})) {
    SCOPED_TRACE(node);
    const Instant launched = std::chrono::steady_clock::now();
    const ChildRuntime child{fmt::format("{} {}/runtimes/sleeps.mjs", node, WHYLAG_UNIT_SOURCES)};
    const Interval starting{launched, std::chrono::steady_clock::now()};
    int whole = 0;
    std::unique_ptr<runtimes::node::SleepReader> reader;
    for (int i = 0; i < 200; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
      if (!reader)
        reader = runtimes::node::SleepReader::open(Pid{static_cast<std::uint32_t>(child.pid())}, open_by_path);
      if (!reader) continue;
      const auto sleeps = reader->read(std::chrono::steady_clock::now(), std::chrono::milliseconds{100});
      EXPECT_THAT(described(sleeps), testing::IsSubsetOf(truth));
      for (const auto& each : sleeps) EXPECT_TRUE(starting.contains(each.time.begin));
      whole += described(sleeps) == truth ? 1 : 0;
    }
    EXPECT_GT(whole, 100);
  }
}

}  // namespace
}  // namespace whylag::test
