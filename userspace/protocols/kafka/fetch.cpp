#include "protocols/kafka/fetch.h"

#include "whylag/record_summary.h"

namespace whylag::kafka {

FetchRequest read_fetch_request(WireReader& in, int version) {
  constexpr std::uint64_t kReplicaStateTag = 1;
  FetchRequest request;
  if (version <= 14) request.from_replica = in.int32() >= 0;
  request.max_wait = std::chrono::milliseconds{in.int32()};
  request.min_bytes = in.int32();
  if (version >= 3) in.int32();  // max bytes
  if (version >= 4) request.read_committed = in.int8() == 1;
  if (version >= 7) in.int32();  // session ID
  if (version >= 7) request.session_epoch = in.int32();
  in.each_struct([&] {
    const std::string topic = read_topic(in, version >= 13);
    in.each_struct([&] {
      const std::int32_t partition = in.int32();
      if (version >= 9) in.int32();  // current leader epoch
      request.offsets.push_back({{topic, partition}, in.int64()});
      if (version >= 12) in.int32();  // last fetched epoch
      if (version >= 5) in.int64();   // log start offset
      in.int32();                     // max bytes
    });
  });
  if (version >= 7) {
    in.each_struct([&] {
      const std::string topic = read_topic(in, version >= 13);
      in.each([&] { request.forgotten.push_back({topic, in.int32()}); });
    });
  }
  if (version >= 11) in.string();  // rack
  in.tagged_fields([&](std::uint64_t tag, WireReader& field) {
    if (version >= 15 && tag == kReplicaStateTag) request.from_replica = field.int32() >= 0;
  });
  return request;
}

FetchResponse read_fetch_response(WireReader& in, int version, RecordsForm form) {
  FetchResponse response;
  if (version >= 1) response.throttle = std::chrono::milliseconds{in.int32()};
  if (version >= 7) response.error = ErrorCode{in.int16()};
  if (version >= 7) in.int32();  // session ID
  in.each_struct([&] {
    const std::string topic = read_topic(in, version >= 13);
    in.each_struct([&] {
      FetchedPartition& data = response.partitions.emplace_back();
      data.partition = {topic, in.int32()};
      data.error = ErrorCode{in.int16()};
      data.high_watermark = in.int64();
      if (version >= 4) data.last_stable_offset = in.int64();
      if (version >= 5) in.int64();  // log start offset
      if (version >= 4) in.each_struct([&] { data.aborted.push_back({in.int64(), in.int64()}); });
      if (version >= 11) in.int32();  // preferred read replica
      data.records = form == RecordsForm::summarised ? in.bytes_replaced_by(sizeof(wl_records)) : in.bytes();
      data.form = form;
    });
  });
  in.skip_tagged_fields();
  return response;
}

}  // namespace whylag::kafka
