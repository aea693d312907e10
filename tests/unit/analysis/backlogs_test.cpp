#include "support/wire_script.h"

namespace whylag::test::backlogs {
namespace {

constexpr int kRecordsInFetch = 600;
constexpr int kRecordsForCall = 5;
constexpr Duration kCall = 50ms;
constexpr double kRecordsASecond = kRecordsForCall * (1s / kCall);

// A Java consumer with no agent, whose fetches last 6 s and whose commits come every 5 s. It is in the middle of a
// fetch when whylag comes.
class BacklogScript : public WireScript {
 public:
  BacklogScript() : WireScript{"orders", Runtime::jvm} {}

  BacklogScript& work(Duration time) {
    for (const Duration end = elapsed() + time; elapsed() < end; finished_to_ += kRecordsForCall) {
      if (finished_to_ == next_offset()) fetch(1ms, kRecordsInFetch, 1min);
      if (elapsed() - committed_at_ >= 5s) {
        committed_at_ = elapsed();
        wire(Committed{{{{"orders", 0}, finished_to_}}});
      }
      call(database(), kCall).pass(10us);
    }
    return *this;
  }

 private:
  Offset finished_to_ = next_offset() - kRecordsInFetch / 6;
  Duration committed_at_ = -4500ms;
};

TEST(Backlogs, TheRateIsRightWhereverInAFetchTheWindowEnds) {
  for (Duration window = 13s; window < 20s; window += 1500ms) {
    const auto rates = BacklogScript{}.work(window).report().evidence.rates;
    EXPECT_NEAR(rates.value().out, kRecordsASecond, 0.02 * kRecordsASecond) << to_seconds(window);
  }
}

TEST(Backlogs, AThreadThatRunsWhileItsCallIsOutHasNotFinishedItsFetch) {
  BacklogScript script;
  script.work(8200ms).send(database()).pass(25ms).receive(database());
  const Report last_second = script.work(775ms).cut();
  EXPECT_LE(static_cast<double>(last_second.consumers.at(0).records.value_or(0)), kRecordsASecond);
}

TEST(Backlogs, CommitsOfRecordsFromBeforeWhylagCameAreWorkThoughAFetchIsOut) {
  constexpr std::int16_t kOffsetCommit = 8;
  Target broker = peer(kBroker, 8);
  broker.protocol = Protocol::kafka;
  WireScript script{"orders", Runtime::jvm};
  script.prefetch().wait(300ms);
  for (Offset offset = 50; offset < 100; ++offset) {
    script.send(broker, kOffsetCommit).wire(Committed{{{{"orders", 0}, offset}}});
    script.wait(60ms).receive(broker, kOffsetCommit).pass(10us);
  }
  EXPECT_GT(time_of(script.handler_time(), Cause::call), 2800ms);
}

}  // namespace
}  // namespace whylag::test::backlogs
