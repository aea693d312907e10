#include "protocols/kafka/record_batches.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/batches.h"

namespace whylag::test {
namespace {

using kafka::Codec;
using testing::ElementsAre;

kafka::Batches read(const Buffer& bytes, Offset fetch_offset = 0, std::vector<kafka::AbortedTransaction> aborted = {}) {
  static kafka::Inflater inflater;
  return kafka::read_record_batches({.aborted = std::move(aborted), .records = bytes}, fetch_offset, inflater);
}

std::vector<Offset> offsets_in(const kafka::Batches& read) {
  std::vector<Offset> offsets;
  for (const FetchedBatch& batch : read.batches) {
    for (const FetchedRecord& record : batch.records) offsets.push_back(record.offset);
  }
  return offsets;
}

class EveryCodec : public testing::TestWithParam<Codec> {};
INSTANTIATE_TEST_SUITE_P(Batches, EveryCodec,
                         testing::Values(Codec::none, Codec::gzip, Codec::snappy, Codec::lz4, Codec::zstd),
                         [](const auto& each) { return std::to_string(each.index); });

TEST_P(EveryCodec, GivesOffsetsTimestampsAndTraceIds) {
  const auto result = read(encode({{{10, 11, 14}, GetParam()}}));
  ASSERT_THAT(offsets_in(result), ElementsAre(10, 11, 14));
  const FetchedRecord& last = result.batches[0].records[2];
  EXPECT_EQ(last.timestamp, WallTime{std::chrono::milliseconds{kBaseTimestamp + 14}});
  EXPECT_EQ(last.trace_id.text(), trace_of(14));
}

TEST(Batches, OneThatInflatesPastTheLimitIsRefused) {
  kafka::Inflater inflater;
  for (const Codec codec : {Codec::gzip, Codec::snappy, Codec::lz4, Codec::zstd}) {
    EXPECT_TRUE(inflater.inflate(codec, compress(codec, Buffer(kafka::kLargestInflatedBatch))));
    EXPECT_FALSE(inflater.inflate(codec, compress(codec, Buffer(kafka::kLargestInflatedBatch + 1))));
  }
}

TEST(Batches, SnappyAsJavaFramesIt) {
  WireWriter framed;
  framed.raw(bytes_of({"\x82SNAPPY\0", 8})).int32(1).int32(1);
  framed.bytes(compress(Codec::snappy, bytes_of("one "))).bytes(compress(Codec::snappy, bytes_of("two")));
  kafka::Inflater inflater;
  EXPECT_THAT(inflater.inflate(Codec::snappy, framed.done()).value_or(Bytes{}),
              testing::ElementsAreArray(bytes_of("one two")));
}

TEST(Batches, ALastBatchCutOffAtAnyByteIsNoError) {
  const Buffer whole = encode({{{0, 1}}, {{2, 3}}});
  for (std::size_t size = encode({{{0, 1}}}).size(); size < whole.size(); ++size) {
    const auto result = read({whole.begin(), whole.begin() + static_cast<std::ptrdiff_t>(size)});
    EXPECT_THAT(offsets_in(result), ElementsAre(0, 1));
    EXPECT_EQ(result.errors, 0);
  }
}

TEST(Batches, RecordsBelowTheFetchOffsetAreNotDelivered) {
  EXPECT_THAT(offsets_in(read(encode({{{5, 6, 7}}}), 7)), ElementsAre(7));
}

TEST(Batches, TheRecordsOfOneThatCannotBeOpenedStillCount) {
  const auto result = read(Batch{{10, 11, 12, 13, 14, 15}, Codec::gzip}.around(bytes_of("not gzip")), 11);
  std::uint32_t count = 0;
  for (const FetchedRecord& record : result.batches.at(0).records) count += record.count;
  EXPECT_FALSE(result.batches.at(0).opened);
  EXPECT_EQ(count, 5);
  EXPECT_EQ(result.errors, 1);
}

TEST(Batches, LogAppendTimeStampsEveryRecordAlike) {
  const auto records = read(encode({{.offsets = {0, 9}, .attributes = kLogAppendTime}})).batches.at(0).records;
  EXPECT_EQ(records.at(0).timestamp, records.at(1).timestamp);
}

TEST(Batches, MarkersAndAbortedRecordsTakeOffsetsButAreNotDelivered) {
  const auto result = read(encode({{{0}, Codec::none, kTransactional, 7},
                                   {{1}, Codec::none, kTransactional, 8},
                                   {{2}, Codec::none, kControl, 7},
                                   {{3}, Codec::none, kTransactional, 7}}),
                           0, {{7, 0}});
  EXPECT_THAT(offsets_in(result), ElementsAre(1, 3));
  EXPECT_EQ(result.batches.size(), 4);
}

RC_GTEST_PROP(Batches, ACorruptBatchNeverYieldsARecordOutsideItsRange, ()) {
  Buffer bytes = encode({{{100, 101, 102}, static_cast<Codec>(*rc::gen::inRange(0, 5))}});
  for (int flips = *rc::gen::inRange(1, 5); flips > 0; --flips) {
    bytes[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()))] = *rc::gen::arbitrary<std::uint8_t>();
  }
  for (const FetchedBatch& batch : read(bytes).batches) {
    for (const FetchedRecord& record : batch.records)
      RC_ASSERT(record.offset >= batch.first_offset && record.offset <= batch.last_offset);
  }
}

}  // namespace
}  // namespace whylag::test
