#include "protocols/kafka/classic_group.h"

namespace whylag::kafka {
namespace {

std::vector<TopicPartition> read_partitions(WireReader& in) {
  std::vector<TopicPartition> partitions;
  in.each([&] {
    const std::string topic = in.topic_name();
    in.each([&] { partitions.push_back({topic, in.int32()}); });
  });
  return partitions;
}

// Subscriptions and assignments are never flexible, and each version only adds to their end.
std::vector<TopicPartition> owned_in_subscription(Bytes subscription) {
  WireReader in{subscription};
  if (in.int16() < 1) return {};
  in.each([&] { in.string(); });  // topics
  in.bytes();                     // user data
  auto owned = read_partitions(in);
  return in.ok() ? owned : std::vector<TopicPartition>{};
}

std::optional<std::vector<TopicPartition>> partitions_in_assignment(Bytes assignment) {
  if (assignment.empty()) return std::vector<TopicPartition>{};
  WireReader in{assignment};
  in.int16();  // version
  auto partitions = read_partitions(in);
  return in.ok() ? std::optional{std::move(partitions)} : std::nullopt;
}

}  // namespace

JoinGroupRequest read_join_group_request(WireReader& in, int version) {
  JoinGroupRequest request;
  request.group = in.string();
  in.int32();                    // session timeout
  if (version >= 1) in.int32();  // rebalance timeout
  request.member_id = in.string();
  if (version >= 5) in.string();  // instance ID
  request.protocol_type = in.string();
  in.each_struct([&] {
    request.assignors.push_back(in.string());
    const Bytes subscription = in.bytes();
    if (request.assignors.size() == 1) request.owned = owned_in_subscription(subscription);
  });
  if (version >= 8) request.reason = in.string();
  return request;
}

// A consumer names only itself, so of several members the last is as good as any.
LeaveGroupRequest read_leave_group_request(WireReader& in, int version) {
  LeaveGroupRequest request;
  request.group = in.string();
  if (version <= 2) {
    request.member_id = in.string();
    return request;
  }
  in.each_struct([&] {
    request.member_id = in.string();
    in.string();  // instance ID
    if (version >= 5) request.reason = in.string();
  });
  return request;
}

MemberRequest read_member_request(WireReader& in) { return {in.string(), in.int32(), in.string()}; }

SyncGroupResponse read_sync_group_response(WireReader& in, int version) {
  SyncGroupResponse response;
  if (version >= 1) in.int32();  // throttle time
  response.error = ErrorCode{in.int16()};
  if (version >= 5) in.string();  // protocol type
  if (version >= 5) in.string();  // assignor
  response.assignment = partitions_in_assignment(in.bytes());
  return response;
}

ErrorCode read_heartbeat_response(WireReader& in, int version) {
  if (version >= 1) in.int32();  // throttle time
  return ErrorCode{in.int16()};
}

}  // namespace whylag::kafka
