#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "session/decoding.h"
#include "session/replay.h"
#include "session/sanitiser.h"
#include "support/any_entry.h"
#include "support/captures.h"
#include "support/wire_writer.h"

namespace whylag::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;

const Instant kOpening = kCaptureHeader.start.monotonic;

TEST(Replay, TheProbesLossesAndNotesComeFromTheCapture) {
  CaptureInMemory capture;
  capture.writer().add(ProbeHealth{7, 2, 30ms, {{"lookup_failed", "No broker answered."}}});
  capture.writer().add(capture::WindowEnded{kOpening + 1s});
  const auto [report, was_cut_off] = session::replay(file_holding(capture.bytes()), {}).value();
  EXPECT_FALSE(was_cut_off);
  EXPECT_EQ(report.length, 1s);
  EXPECT_EQ(report.probe.lost_events, 7);
  EXPECT_EQ(report.probe.decode_errors, 2);
  EXPECT_THAT(report.probe.notes, ElementsAre(Field(&Note::code, "lookup_failed")));
}

TEST(Replay, ACaptureWhoseWriterWasKilledEndsAtItsLastFlushAndSaysSo) {
  CaptureInMemory capture;
  capture.writer().add(Event{.time = kOpening + 2s, .what = SnapshotEnded{kOpening + 2s}});
  capture.writer().flush();
  capture.writer().add(Event{.time = kOpening + 4s, .what = SnapshotEnded{kOpening + 4s}});
  const auto [report, was_cut_off] = session::replay(file_holding(capture.bytes()), {}).value();
  EXPECT_TRUE(was_cut_off);
  EXPECT_EQ(report.length, 2s);
  EXPECT_THAT(report.probe.notes, ElementsAre(Field(&Note::code, "capture_cut_off")));
}

TEST(Decoding, OfARecordsHeadersOnlyTheTraceContextGoesOn) {
  const std::string trace(32, 'a');
  const RecordTaken record{.encoded_headers = encode_headers(
                               {{"password", "hunter2"}, {"traceparent", "00-" + trace + "-00f067aa0ba902b7-01"}})};
  std::vector<Event> decoded;
  session::Decoding decoding{{}, [&](Event&& event) { decoded.push_back(std::move(event)); }};
  decoding.add({.what = record});
  const auto& taken = std::get<RecordTaken>(decoded.at(0).what);
  EXPECT_EQ(taken.trace_id, trace);
  EXPECT_THAT(taken.encoded_headers, ElementsAre());
}

RC_GTEST_PROP(Sanitiser, WhateverComesTimeNeverGoesBackAndAWaitIsInOrder, (std::uint64_t seed)) {
  AnyValues values{seed};
  session::Sanitiser sanitiser;
  for (int count = 0; count < 300; ++count) {
    const Instant before = sanitiser.latest();
    auto event = values.next<Event>(kOpening + count * 1ms - count % 7 * 2ms);
    sanitiser.sanitise(event);
    RC_ASSERT(event.time >= before);
    if (const auto* wait = std::get_if<Wait>(&event.what)) {
      RC_ASSERT(Instant{} <= wait->blocked && wait->blocked <= wait->woken);
      RC_ASSERT(wait->woken + wait->throttled <= event.time);
    }
  }
}

// So a live session, which sees nanoseconds, agrees with its replay.
TEST(Sanitiser, TimesAreAsACaptureHoldsThem) {
  Event event{.time = kOpening + 9999ns, .what = Wait{kOpening + 1001ns, kOpening + 2500ns}};
  session::Sanitiser{}.sanitise(event);
  EXPECT_EQ(spelt(event), spelt(Event{.time = kOpening + 9us, .what = Wait{kOpening + 1us, kOpening + 2us}}));
}

TEST(Sanitiser, ABatchHoldsOnlyWhatItsOffsetsHaveRoomFor) {
  constexpr Offset kAbsurd = std::numeric_limits<Offset>::max();
  const FetchedBatch batch{10, 12, {{.offset = 3, .count = 1000}, {.offset = kAbsurd}, {.offset = 11, .count = 0}}};
  Event event{.what = KafkaFact{.what = Fetched{{"orders", 0}, kAbsurd, {batch}}}};
  session::Sanitiser{}.sanitise(event);
  const auto& fetched = std::get<Fetched>(std::get<KafkaFact>(event.what).what);
  const FetchedBatch sane{10, 12, {{.offset = 10, .count = 3}, {.offset = 12}, {.offset = 12}}};
  EXPECT_EQ(spelt(fetched.batches.at(0)), spelt(sane));
  EXPECT_LT(fetched.end, kAbsurd / 4096);
}

}  // namespace
}  // namespace whylag::test
