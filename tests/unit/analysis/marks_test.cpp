#include "analysis/tasks/marks.h"

#include "analysis/tasks/handed_records.h"
#include "support/script.h"

namespace whylag::test::marks {
namespace {

using analysis::Marks;

analysis::Record record_at(Offset offset) { return {{"orders", 0}, offset, WallTime{offset * 100ms}}; }

TEST(Marks, OneThatSkipsAfterWorkEndsABatch) {
  Marks marks;
  marks.on_marked(kStart.monotonic, kClient, record_at(10), true);
  const auto meaning = marks.on_marked(kStart.monotonic + 1s, kClient, record_at(14), true);
  EXPECT_TRUE(meaning.ends_batch);
  ASSERT_EQ(meaning.passed_over.size(), 3U);
  EXPECT_EQ(meaning.passed_over.front().timestamp, record_at(11).timestamp);
  EXPECT_TRUE(marks.may_be_finished({"orders", 0}, 14));
  EXPECT_FALSE(marks.may_be_finished({"orders", 0}, 15));
}

TEST(Marks, AWorkerThatOvertakesAnotherFinishesOnlyItsOwnRecord) {
  Marks marks;
  marks.on_marked(kStart.monotonic, ClientHandle{1}, record_at(10), true);
  const auto meaning = marks.on_marked(kStart.monotonic + 1s, ClientHandle{2}, record_at(14), true);
  EXPECT_TRUE(meaning.is_finished);
  EXPECT_FALSE(meaning.ends_batch);
}

TEST(Marks, OneThatComesBeforeAnyWorkFinishesNothing) {
  Marks marks;
  marks.on_marked(kStart.monotonic, kClient, record_at(10), false);
  EXPECT_FALSE(marks.on_marked(kStart.monotonic + 1s, kClient, record_at(11), false).is_finished);
}

TEST(Marks, ThoseThatLeapAfterNoWorkLeaveGapsButATransactionsMarkersDoNot) {
  for (const Offset step : {1, 2, 3, 17}) {
    Marks marks;
    for (int i = 0; i < 4; ++i) marks.on_marked(kStart.monotonic + i * 1s, kClient, record_at(i * step), false);
    EXPECT_EQ(marks.leave_gaps(), step > 2) << step;
  }
}

class Handed : public testing::Test {
 protected:
  void hand(Duration after, std::optional<Offset> offset, bool is_whole_task) {
    const auto record = offset ? std::optional{RecordTaken{{}, {"orders", 0}, *offset, {}, {}, "trace"}} : std::nullopt;
    handed_.on_handed({.time = kStart.monotonic + after, .tid = kHelper}, {record, is_whole_task});
  }
  [[nodiscard]] SlowWork stall_of(Tid thread, Duration after) const {
    SlowWork work{.precision = Precision::range, .start = kStart.monotonic + after, .time = 1s};
    handed_.name_record(thread, work);
    return work;
  }

 private:
  analysis::Settings settings_{{}, kStart};
  analysis::Context context_{settings_, kStart.monotonic};
  analysis::HandedRecords handed_{context_};
};

TEST_F(Handed, AStallInAnExecutorsTaskIsItsRecords) {
  hand(0s, 7, true);
  hand(2s, std::nullopt, true);
  EXPECT_EQ(stall_of(kHelper, 500ms).ranges.at(0).first, 7);
  EXPECT_THAT(stall_of(kHelper, 500ms).trace_ids, testing::ElementsAre("trace"));
  EXPECT_EQ(stall_of(kHandler, 500ms).precision, Precision::range);
  EXPECT_EQ(stall_of(kHelper, 3s).precision, Precision::range);
}

TEST_F(Handed, AStallAfterSeveralWereReadIsNotTheLastOnes) {
  hand(0us, 7, false);
  hand(10us, 8, false);
  EXPECT_EQ(stall_of(kHelper, 1ms).precision, Precision::range);
}

}  // namespace
}  // namespace whylag::test::marks
