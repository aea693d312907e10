#include "kafka/offsets.h"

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
  PartitionErrors errors;
  if (version >= 3) in.int32();  // throttle time
  in.each_struct([&] {
    const std::string topic = read_topic(in, version >= 10);
    in.each_struct([&] {
      const std::int32_t partition = in.int32();
      errors[{topic, partition}] = ErrorCode{in.int16()};
    });
  });
  return errors;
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
