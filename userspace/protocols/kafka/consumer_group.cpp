#include "protocols/kafka/consumer_group.h"

namespace whylag::kafka {
namespace {

PartitionList read_partition_list(WireReader& in) {
  std::vector<TopicPartition> partitions;
  const bool is_given = in.each_struct([&] {
    const std::string topic = read_topic(in, true);
    in.each([&] { partitions.push_back({topic, in.int32()}); });
  });
  return is_given ? PartitionList{std::move(partitions)} : std::nullopt;
}

}  // namespace

ConsumerHeartbeatRequest read_consumer_heartbeat_request(WireReader& in, int version) {
  ConsumerHeartbeatRequest request;
  request.group = in.string();
  request.member_id = in.string();
  request.epoch = in.int32();
  in.string();                    // instance ID
  in.string();                    // rack
  in.int32();                     // rebalance timeout
  in.each([&] { in.string(); });  // subscribed topics
  if (version >= 1) in.string();  // subscribed pattern
  in.string();                    // assignor
  request.owned = read_partition_list(in);
  return request;
}

ConsumerHeartbeatResponse read_consumer_heartbeat_response(WireReader& in) {
  ConsumerHeartbeatResponse response;
  in.int32();  // throttle time
  response.error = ErrorCode{in.int16()};
  in.string();  // error message
  in.string();  // member ID
  in.int32();   // epoch
  in.int32();   // heartbeat interval
  const bool has_assignment = in.int8() >= 0;
  if (has_assignment) response.assignment = read_partition_list(in);
  return response;
}

}  // namespace whylag::kafka
