#include <fcntl.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/any_entry.h"
#include "support/captures.h"

namespace whylag::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using capture::Entry;
using testing::HasSubstr;

const Instant kWindowStart = kCaptureHeader.start.monotonic;
// As MessagePack: a header whose clocks are both at zero.
const std::string kPackedHeader = "\x91\x92\x00\x00"s;

std::string refusal_of(std::string_view bytes) {
  const auto read = read_capture(bytes);
  return read ? "it was read" : read.error().message;
}

RC_GTEST_PROP(Capture, AnyEntriesComeBackAsTheyWere, (std::uint64_t seed)) {
  AnyValues values{seed};
  CaptureInMemory capture;
  std::vector<Entry> written;
  for (Instant time = kWindowStart; written.size() < 300; time += 7us) written.push_back(values.next(time));
  written.emplace_back(capture::WindowEnded{kWindowStart + 1s});
  for (const Entry& entry : written) capture.writer().add(entry);
  RC_ASSERT(spelt(read_capture(capture.bytes()).value()) == spelt(written));
}

TEST(Capture, OneCutAtAnyByteHoldsAllThatWasFlushedBeforeIt) {
  AnyValues values{1};
  CaptureInMemory capture;
  std::vector<Entry> written;
  std::map<std::size_t, std::size_t> entries_by_size{{capture.bytes().size(), 0}};
  while (written.size() < 30) {
    capture.writer().add(written.emplace_back(values.next(kWindowStart)));
    if (written.size() % 6 != 0) continue;
    capture.writer().flush();
    entries_by_size[capture.bytes().size()] = written.size();
  }
  capture.writer().add(written.emplace_back(capture::WindowEnded{kWindowStart}));

  const std::string whole = capture.bytes();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const auto read = read_capture(whole.substr(0, size));
    ASSERT_EQ(read.has_value(), size >= entries_by_size.begin()->first) << size;
    if (!read) continue;
    ASSERT_GE(read->size(), std::prev(entries_by_size.upper_bound(size))->second) << size;
    ASSERT_EQ(spelt(*read), spelt(first_of(written, read->size()))) << size;
  }
}

TEST(Capture, OneWithAnyByteChangedIsRefusedOrHoldsNothingThatWasNotWritten) {
  AnyValues values{2};
  CaptureInMemory capture;
  std::vector<Entry> written;
  while (written.size() < 20) capture.writer().add(written.emplace_back(values.next(kWindowStart)));
  capture.writer().add(written.emplace_back(capture::WindowEnded{kWindowStart}));
  for (std::size_t at = 0; at < capture.bytes().size(); ++at) {
    std::string changed = capture.bytes();
    changed[at] = static_cast<char>(~changed[at]);
    if (const auto read = read_capture(changed)) {
      ASSERT_EQ(spelt(*read), spelt(first_of(written, read->size()))) << at;
    }
  }
}

TEST(Capture, ARecordsOwnBytesAreNeverWritten) {
  const std::vector<std::uint8_t> secret{'S', 'E', 'C', 'R', 'E', 'T'};
  capture::Encoder encoder;
  const auto packed = [&](auto what) { return std::string{encoder.encode(Entry{Event{.what = std::move(what)}})}; };
  const RecordTaken record{.encoded_headers = secret, .trace_id = "4bf92f35"};
  EXPECT_THAT(packed(record), testing::AllOf(HasSubstr("4bf92f35"), testing::Not(HasSubstr("SECRET"))));
  EXPECT_THAT(packed(QueueSampled{record}), testing::Not(HasSubstr("SECRET")));
  EXPECT_EQ(packed(Chunk{.bytes = secret}), "");
}

TEST(Capture, AnotherKindOfFileIsRefused) {
  for (const char* foreign : {"", "\x89why", R"({"schema": 1, "consumers": []})"})
    EXPECT_THAT(refusal_of(foreign), HasSubstr("not a capture"));
}

TEST(Capture, ANewerVersionIsRefused) {
  std::string newer = capture_around(kPackedHeader);
  ++newer[capture::kMagic.size()];
  EXPECT_THAT(refusal_of(newer), HasSubstr("Use a newer whylag"));
}

TEST(Capture, OneThatInflatesPastTheLimitIsRefusedBeforeItsFirstEvent) {
  constexpr std::size_t kFrameBytes = 1 << 20;
  const std::string frame = capture_around(std::string(kFrameBytes, '\0')).substr(capture_preamble().size());
  std::string bomb = capture_around(kPackedHeader);
  for (std::uint64_t size = 0; size < capture::kMostInflatedBytes; size += kFrameBytes) bomb += frame;
  EXPECT_THAT(capture::Reader::open(file_holding(bomb)).error().message, HasSubstr("limit of 1 GiB"));
}

TEST(Capture, AStatedSizeIsNotBelieved) {
  for (const std::string& packed : {"\xdd\xff\xff\xff\xff"s, "\xdb\xff\xff\xff\xff"s + std::string(17 << 20, 'x'),
                                    "\xdf\x00\xff\xff\xff"s, std::string(1000, '\x91')})
    EXPECT_THAT(refusal_of(capture_around(kPackedHeader + packed)), HasSubstr("damaged"));
}

TEST(Capture, AnEventOfAnUnknownKindOrWithAnUnknownValueIsRefused) {
  const auto event = [](char role, char kind) {
    return capture_around(kPackedHeader + "\x92\x00\x96\x05\x01\x01"s + role + "\xc2\x92" + kind + "\x90");
  };
  EXPECT_EQ(refusal_of(event(5, 0)), "it was read");
  EXPECT_THAT(refusal_of(event(6, 0)), HasSubstr("does not know"));
  EXPECT_THAT(refusal_of(event(5, 99)), HasSubstr("does not know"));
}

TEST(Capture, MembersThatALaterReleaseHasAddedAreSkipped) {
  const std::string socket_reset_with_two_members = "\x92\x00\x96\x05\x01\x01\x00\xc2\x92\x02\x92\x2a\xa1x"s;
  const auto read = read_capture(capture_around(kPackedHeader + socket_reset_with_two_members)).value();
  EXPECT_EQ(std::get<SocketReset>(std::get<Event>(read.at(0)).what).inode, 42);
}

TEST(Capture, AWriterStopsWhereAReaderWouldRefuse) {
  CaptureInMemory capture;
  capture.writer().add(Event{.time = kWindowStart + capture::kLongestWindow});
  capture.writer().add(Event{.time = kWindowStart + capture::kLongestWindow + 1s});
  EXPECT_THAT(capture.writer().failure().value().message, HasSubstr("a year"));
  EXPECT_EQ(read_capture(capture.bytes()).value().size(), 1);
}

TEST(Capture, AFullDiskIsAFailureWithItsCause) {
  const capture::Writer writer{Descriptor{open("/dev/full", O_WRONLY | O_CLOEXEC)}, kCaptureHeader};
  EXPECT_EQ(writer.failure().value().message, describe_errno(ENOSPC));
}

}  // namespace
}  // namespace whylag::test
