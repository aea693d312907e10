// Sleeps that only timing ties to a record, as in Node when the client does not await its handler.
#include <random>

#include "support/wire_script.h"

namespace whylag::test::sleepers {
namespace {

// A record comes every 100 ms, and every twentieth is followed by a sleep of 1.5 s after this delay.
Verdict verdict_with_sleeps(int sleeps, const std::function<Duration()>& delay) {
  WireScript script;
  for (std::uint64_t number = 1; std::cmp_less_equal(number, 8); ++number) {
    script.fetch(100ms, 1).wire(Committed{{{{"orders", 0}, script.next_offset()}}});
    const Duration began = script.elapsed() + delay();
    for (int record = 1; record < 20; ++record) {
      script.fetch(100ms, 1).wire(Committed{{{{"orders", 0}, script.next_offset()}}});
      if (std::cmp_greater(number, sleeps) || record < 2 || record > 16) continue;
      script.say(TaskSeen{.task = light_task(number),
                          .name = "handle",
                          .awaiting = Awaiting::timer,
                          .stack = {{"handle"}},
                          .still_for = script.elapsed() - began,
                          .has_ended = record == 16});
    }
  }
  return script.fetch(100ms, 0).diagnosed().verdict;
}

TEST(Sleepers, SleepsThatBeginWithARecordAreItsOwn) {
  const Verdict verdict = verdict_with_sleeps(8, [] { return 3ms; });
  EXPECT_EQ(std::tuple(verdict.state, verdict.cause), std::tuple(State::slow, Cause::sleep)) << verdict.summary;
}

TEST(Sleepers, OneSuchSleepRulesOutHealthyAndIsNotBlamed) {
  EXPECT_EQ(verdict_with_sleeps(1, [] { return 3ms; }).state, State::unknown);
}

TEST(Sleepers, AJobThatSleepsByItsOwnClockIsNeverBlamed) {
  int healthy = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random{seed};
    const State state = verdict_with_sleeps(8, [&] { return random() % 100 * 1ms; }).state;
    EXPECT_NE(state, State::slow) << seed;
    healthy += state == State::healthy ? 1 : 0;
  }
  EXPECT_GE(healthy, 18);
}

}  // namespace
}  // namespace whylag::test::sleepers
