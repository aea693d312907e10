#include "protocols/kafka/offsets.h"

namespace whylag::kafka {
namespace {

std::vector<PartitionOffset> read_committed_offsets(WireReader& in, int version) {
  std::vector<PartitionOffset> offsets;
  in.each_struct([&] {
    const std::string topic = read_topic(in, version >= 10);
    in.each_struct([&] {
      const PartitionOffset committed{{topic, in.int32()}, in.int64()};
      if (version >= 5) in.int32();  // leader epoch
      in.string();                   // metadata
      if (ErrorCode{in.int16()} == ErrorCode::none && committed.offset >= 0) offsets.push_back(committed);
    });
  });
  return offsets;
}

PartitionErrors read_partition_errors(WireReader& in, bool by_id) {
  PartitionErrors errors;
  in.each_struct([&] {
    const std::string topic = read_topic(in, by_id);
    in.each_struct([&] {
      const std::int32_t partition = in.int32();
      errors[{topic, partition}] = ErrorCode{in.int16()};
    });
  });
  return errors;
}

}  // namespace

GroupOffsets read_offset_commit_request(WireReader& in, int version) {
  GroupOffsets request;
  request.group = in.string();
  if (version >= 1) in.int32();                  // generation
  if (version >= 1) in.string();                 // member ID
  if (version >= 7) in.string();                 // instance ID
  if (version >= 2 && version <= 4) in.int64();  // retention
  in.each_struct([&] {
    const std::string topic = read_topic(in, version >= 10);
    in.each_struct([&] {
      request.offsets.push_back({{topic, in.int32()}, in.int64()});
      if (version >= 6) in.int32();  // leader epoch
      if (version == 1) in.int64();  // timestamp
      in.string();                   // metadata
    });
  });
  return request;
}

PartitionErrors read_offset_commit_response(WireReader& in, int version) {
  if (version >= 3) in.int32();  // throttle time
  return read_partition_errors(in, version >= 10);
}

GroupOffsets read_txn_offset_commit_request(WireReader& in, int version) {
  GroupOffsets request;
  in.string();  // transactional ID
  request.group = in.string();
  in.int64();                     // producer ID
  in.int16();                     // producer epoch
  if (version >= 3) in.int32();   // generation
  if (version >= 3) in.string();  // member ID
  if (version >= 3) in.string();  // instance ID
  in.each_struct([&] {
    const std::string topic = read_topic(in, version >= 6);
    in.each_struct([&] {
      request.offsets.push_back({{topic, in.int32()}, in.int64()});
      if (version >= 2) in.int32();  // leader epoch
      in.string();                   // metadata
    });
  });
  return request;
}

PartitionErrors read_txn_offset_commit_response(WireReader& in, int version) {
  in.int32();  // throttle time
  return read_partition_errors(in, version >= 6);
}

std::vector<TopicPartition> read_list_offsets_request(WireReader& in, int version) {
  constexpr std::int64_t kLatest = -1;
  std::vector<TopicPartition> partitions;
  in.int32();                   // replica ID
  if (version >= 2) in.int8();  // isolation level
  in.each_struct([&] {
    const std::string topic = in.topic_name();
    in.each_struct([&] {
      const std::int32_t partition = in.int32();
      if (version >= 4) in.int32();  // leader epoch
      if (in.int64() == kLatest) partitions.push_back({topic, partition});
      if (version == 0) in.int32();  // how many offsets
    });
  });
  return partitions;
}

std::vector<PartitionOffset> read_list_offsets_response(WireReader& in, int version) {
  std::vector<PartitionOffset> offsets;
  if (version >= 2) in.int32();  // throttle time
  in.each_struct([&] {
    const std::string topic = in.topic_name();
    in.each_struct([&] {
      PartitionOffset listed{{topic, in.int32()}, -1};
      const ErrorCode error{in.int16()};
      if (version == 0) in.each([&] { listed.offset = std::max(listed.offset, in.int64()); });
      if (version >= 1) in.int64();  // timestamp
      if (version >= 1) listed.offset = in.int64();
      if (version >= 4) in.int32();  // leader epoch
      if (error == ErrorCode::none && listed.offset >= 0) offsets.push_back(listed);
    });
  });
  return offsets;
}

std::string read_offset_fetch_request(WireReader& in, int version) { return version <= 7 ? in.string() : ""; }

std::vector<GroupOffsets> read_offset_fetch_response(WireReader& in, int version) {
  if (version >= 3) in.int32();  // throttle time
  if (version <= 7) return {{"", read_committed_offsets(in, version)}};
  std::vector<GroupOffsets> groups;
  in.each_struct([&] {
    groups.push_back({in.string(), read_committed_offsets(in, version)});
    in.int16();  // error
  });
  return groups;
}

}  // namespace whylag::kafka
