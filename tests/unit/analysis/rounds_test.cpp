// A client that commits each partition's batch in turn, and only then fetches again.
#include "support/wire_script.h"

namespace whylag::test::rounds {
namespace {

constexpr int kPartitions = 3;

void fetch_of_all(WireScript& script, Offset offset) {
  script.wire(Fetching{{{{"orders", 0}, offset}, {{"orders", 1}, offset}, {{"orders", 2}, offset}}, 500ms});
  script.wait(50ms);
  const auto made = std::chrono::floor<std::chrono::milliseconds>(script.wall_time());
  for (int partition = 0; partition < kPartitions; ++partition)
    script.wire(Fetched{{"orders", partition}, offset + 1, {{offset, offset, {{offset, made}}}}, offset + 1});
  script.wire(FetchAnswered{}).pass(10us);
}

Verdict after_a_long_batch(bool commits_in_order) {
  WireScript script;
  Offset offset = 100;
  for (; offset < 110; ++offset) {
    fetch_of_all(script, offset);
    for (int turn = 0; turn < kPartitions; ++turn) {
      const int partition = commits_in_order ? turn : kPartitions - 1 - turn;
      script.await(database(), 5ms).wire(Committed{{{{"orders", partition}, offset + 1}}});
    }
  }
  fetch_of_all(script, offset);
  for (int call = 0; call < 30; ++call) script.await(database(), 400ms);
  return script.diagnosed().verdict;
}

TEST(Rounds, APartitionThatHasNotHadItsTurnForTooLongIsStuck) {
  const Verdict verdict = after_a_long_batch(true);
  EXPECT_EQ(std::tuple(verdict.state, verdict.target), std::tuple(State::stuck, database().name));
}

TEST(Rounds, CommitsInAnotherOrderShowNoTurns) { EXPECT_NE(after_a_long_batch(false).state, State::stuck); }

}  // namespace
}  // namespace whylag::test::rounds
