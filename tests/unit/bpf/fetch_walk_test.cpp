#include "bpf/fetch_walk.h"

#include <rapidcheck/gtest.h>

#include "protocols/kafka/record_batches.h"
#include "support/batches.h"
#include "support/picking.h"

namespace whylag::test {
namespace {

struct FetchAnswer {
  Buffer bytes;
  std::vector<Buffer> records;
};

void write_partition(WireWriter& out, int version, FetchAnswer& answer) {
  out.int32(pick(100)).int16(0).int64(pick(1000)).int64(pick(1000));
  if (version >= 5) out.int64(0);
  const int aborted = pick(3);
  out.count(aborted);
  for (int i = 0; i < aborted; ++i) {
    out.int64(1).int64(2);
    if (version >= WL_FIRST_FLEXIBLE_FETCH) out.unsigned_varint(0);
  }
  if (version >= 11) out.int32(-1);
  const Buffer records(pick(3) == 0 ? 0 : pick(400), static_cast<std::uint8_t>(pick(256)));
  out.bytes(records).end_struct();
  if (!records.empty()) answer.records.push_back(records);
}

FetchAnswer any_answer(int version) {
  FetchAnswer answer;
  WireWriter out{version >= WL_FIRST_FLEXIBLE_FETCH};
  out.end_struct().int32(0);
  if (version >= 7) out.int16(0).int32(7);
  const int topics = pick(4);
  out.count(topics);
  for (int topic = 0; topic < topics; ++topic) {
    if (version >= WL_FIRST_FETCH_BY_ID) out.raw(TopicId{});
    if (version < WL_FIRST_FETCH_BY_ID) out.string(std::string(pick(250), 'o'));
    const int partitions = pick(4);
    out.count(partitions);
    for (int i = 0; i < partitions; ++i) write_partition(out, version, answer);
    out.end_struct();
  }
  answer.bytes = out.end_struct().done();
  return answer;
}

RC_GTEST_PROP(FetchWalk, FindsEveryPartitionsRecordsAndNothingElse, ()) {
  const int version = WL_OLDEST_WALKED_FETCH + pick(WL_NEWEST_WALKED_FETCH + 1 - WL_OLDEST_WALKED_FETCH);
  const FetchAnswer answer = any_answer(version);
  wl_fetch_walk walk{};
  wl_begin_fetch_walk(&walk, version);
  std::vector<Buffer> found;
  for (kafka::WireReader in{answer.bytes}; walk.field != WL_FIELD_END || walk.records_left > 0;) {
    if (walk.records_left > 0) {
      const Bytes records = in.take(std::exchange(walk.records_left, 0));
      found.emplace_back(records.begin(), records.end());
    } else {
      in.take(std::exchange(walk.plain_left, 0));
      wl_fetch_field_byte(&walk, in.int8());
    }
    RC_ASSERT(in.ok());
  }
  RC_ASSERT(found == answer.records);
}

RC_GTEST_PROP(Summaries, CountAsManyRecordsAsOpeningTheBatchesDoes, ()) {
  std::vector<Batch> batches(1 + pick(5));
  Offset next = 100;
  for (Batch& batch : batches) {
    for (int left = 1 + pick(20); left > 0; --left) batch.offsets.push_back(next++);
  }
  const Buffer records = encode(batches);
  const Offset asked = 100 + pick(static_cast<int>(batches.front().offsets.size()));
  kafka::Inflater inflater;
  const auto summary =
      kafka::read_record_batches({.records = records, .form = kafka::RecordsForm::summarise}, asked, inflater);
  Offset counted = asked;
  for (const FetchedRecord& record : summary.batches.at(0).records) {
    RC_ASSERT(record.offset == counted);
    counted += record.count;
  }
  RC_ASSERT(counted == next);
}

}  // namespace
}  // namespace whylag::test
