#include "bpf/http2_frames.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/wire_writer.h"

namespace whylag::test::http2 {
namespace {

using testing::ElementsAre;
using Numbers = std::vector<std::uint32_t>;

constexpr int kPing = 6;

Buffer frame(int type, int flags, std::uint32_t stream, std::size_t length) {
  return WireWriter{}
      .int32(static_cast<int>(length << 8U) | type)
      .int8(flags)
      .int32(static_cast<int>(stream))
      .raw(bytes_of(std::string(length, 'x')))
      .done();
}

Buffer joined(std::initializer_list<Buffer> parts) {
  Buffer all;
  for (const Buffer& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// As the kernel walks one transfer.
wl_streams walk(wl_http2_connection& connection, Bytes bytes, bool is_send) {
  wl_http2_flow& flow = is_send ? connection.sent : connection.received;
  flow.told = {};
  while (!bytes.empty()) {
    const auto taken = static_cast<__u32>(std::clamp<std::size_t>(flow.body_left, 1, bytes.size()));
    if (flow.body_left > 0) {
      wl_skip_frame_body(&flow, taken);
    } else if (!wl_frame_header_byte(&connection, &flow, bytes.front(), is_send)) {
      wl_lose_frames(&flow);
      break;
    }
    bytes = bytes.subspan(taken);
  }
  return flow.told;
}

Numbers numbers_in(const wl_streams& told) {
  const auto numbers = std::span{told.numbers}.first(told.count);
  return {numbers.begin(), numbers.end()};
}

TEST(Http2Frames, ARequestIsItsHeadersAndItsDataAndUpkeepIsNeither) {
  wl_http2_connection connection{};
  const Buffer preface = WireWriter{}.raw(bytes_of("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")).done();
  const Buffer sent = joined({preface, frame(kPing, 0, 0, 8), frame(WL_HTTP2_HEADERS, 4, 1, 20),
                              frame(WL_HTTP2_DATA, 1, 1, 5), frame(WL_HTTP2_HEADERS, 5, 3, 20)});
  EXPECT_THAT(numbers_in(walk(connection, sent, true)), ElementsAre(1, 3));
  EXPECT_THAT(numbers_in(walk(connection, joined({frame(kPing, 1, 0, 8), frame(WL_HTTP2_HEADERS, 4, 3, 9)}), false)),
              ElementsAre());
  EXPECT_THAT(
      numbers_in(walk(connection, joined({frame(WL_HTTP2_DATA, 0, 3, 9), frame(WL_HTTP2_HEADERS, 5, 3, 9)}), false)),
      ElementsAre(3 | WL_STREAM_ENDED));
}

RC_GTEST_PROP(Http2Frames, EachReplyEndsOnceWithItsLastByteHoweverTheBytesAreSplit, ()) {
  wl_http2_connection connection{.highest_stream = 99};
  Buffer bytes;
  std::map<std::uint32_t, std::size_t> ends;
  for (std::uint32_t stream = 1; stream < 2 * WL_MOST_STREAMS; stream += 2) {
    bytes = joined({bytes, frame(WL_HTTP2_HEADERS, 4, stream, 3), frame(kPing, 0, 0, 8),
                    frame(WL_HTTP2_DATA, WL_HTTP2_END_STREAM, stream, *rc::gen::inRange<std::size_t>(0, 300))});
    ends[stream | WL_STREAM_ENDED] = bytes.size();
  }
  for (std::size_t done = 0; done < bytes.size();) {
    const std::size_t size = std::min(*rc::gen::inRange<std::size_t>(1, 400), bytes.size() - done);
    const wl_streams told = walk(connection, Bytes{bytes}.subspan(done, size), false);
    done += size;
    RC_ASSERT(told.is_partial == 0);
    for (const std::uint32_t number : numbers_in(told)) {
      if (number >= WL_STREAM_ENDED) RC_ASSERT(ends.extract(number).mapped() <= done);
    }
    RC_ASSERT(std::ranges::all_of(ends, [done](const auto& each) { return each.second > done; }));
  }
}

TEST(Http2Frames, TheMiddleOfABodyAndTooManyRepliesAreToldAsPartial) {
  wl_http2_connection connection{.highest_stream = 99};
  EXPECT_TRUE(walk(connection, bytes_of(R"("balance": 12, "currency": "EUR"})"), false).is_partial);
  Buffer many;
  for (std::uint32_t stream = 1; stream < 40; stream += 2) many = joined({many, frame(WL_HTTP2_DATA, 1, stream, 1)});
  EXPECT_TRUE(walk(connection, many, false).is_partial);
  EXPECT_THAT(numbers_in(walk(connection, frame(WL_HTTP2_RESET, 0, 41, 4), false)), ElementsAre(41 | WL_STREAM_ENDED));
}

TEST(Http2Frames, GrpcIsKnownByItsDataFrames) {
  using namespace std::string_view_literals;
  const Buffer header = frame(WL_HTTP2_DATA, 1, 1, 7);
  EXPECT_TRUE(wl_is_grpc_data(header.data(), bytes_of("\0\0\0\0\x02hi"sv).data()));
  EXPECT_FALSE(wl_is_grpc_data(header.data(), bytes_of(R"({"a":1})").data()));
}

}  // namespace
}  // namespace whylag::test::http2
