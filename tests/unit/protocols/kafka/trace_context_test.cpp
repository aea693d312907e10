#include "protocols/kafka/trace_context.h"

#include <gtest/gtest.h>

#include "support/wire_writer.h"

namespace whylag::test {
namespace {

constexpr const char* kId = "4bf92f3577b34da6a3ce929d0e0e4736";
constexpr const char* kTraceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

TraceId id_in(const std::string& key, const std::string& value) {
  return kafka::find_trace_context(encode_headers({{"tenant", "a"}, {key, value}})).id.text();
}

TEST(TraceContext, TraceparentInAnyCase) {
  EXPECT_EQ(id_in("traceparent", kTraceparent), kId);
  EXPECT_EQ(id_in("TraceParent", "00-4BF92F3577B34DA6A3CE929D0E0E4736-00F067AA0BA902B7-01"), kId);
}

TEST(TraceContext, NothingButAnIdGetsThrough) {
  EXPECT_EQ(id_in("authorization", kTraceparent), "");
  EXPECT_EQ(id_in("traceparent", "00-a password of thirty-two letters-00f067aa0ba902b7-01"), "");
  EXPECT_EQ(id_in("traceparent", "00-00000000000000000000000000000000-00f067aa0ba902b7-01"), "");
  EXPECT_EQ(id_in("traceparent", "00-4bf9"), "");
}

TEST(TraceContext, EveryByteInEveryPlaceIsADigitOrSpoilsTheId) {
  for (std::size_t place = 0; place < 32; ++place) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string id = kId;
      id[place] = static_cast<char>(byte);
      const TraceId found = id_in("traceparent", "00-" + id + "-00f067aa0ba902b7-01");
      id[place] = static_cast<char>(std::tolower(byte));
      ASSERT_EQ(found, std::isxdigit(byte) != 0 ? id : "");
    }
  }
}

TEST(TraceContext, HeadersCutShortGiveTheIdOnlyIfItIsWhole) {
  const Buffer headers = encode_headers({{"traceparent", kTraceparent}, {"large", std::string(50, 'x')}});
  const std::size_t needed = encode_headers({{"traceparent", kTraceparent}}).size();
  for (std::size_t size = 0; size <= headers.size(); ++size) {
    EXPECT_EQ(kafka::find_trace_context(Bytes{headers}.first(size)).id.text(), size >= needed ? kId : "");
  }
}

}  // namespace
}  // namespace whylag::test
