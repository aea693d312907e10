// The classic group protocol: JoinGroup, SyncGroup, Heartbeat and LeaveGroup.
#pragma once

#include <string>
#include <vector>

#include "protocols/kafka/protocol.h"

namespace whylag::kafka {

struct JoinGroupRequest {
  std::string group;
  std::string member_id;
  std::string protocol_type;
  std::vector<std::string> assignors;
  std::vector<TopicPartition> owned;  // as told to the first assignor
  std::string reason;
};

struct LeaveGroupRequest {
  std::string group;
  std::string member_id;
  std::string reason;
};

// How a Heartbeat and a SyncGroup request both begin.
struct MemberRequest {
  std::string group;
  std::int32_t generation = 0;
  std::string member_id;
};

struct SyncGroupResponse {
  ErrorCode error = ErrorCode::none;
  // Nothing for a group that is no consumer's, such as Kafka Connect's.
  std::optional<std::vector<TopicPartition>> assignment;
};

JoinGroupRequest read_join_group_request(WireReader& in, int version);
LeaveGroupRequest read_leave_group_request(WireReader& in, int version);
MemberRequest read_member_request(WireReader& in);
SyncGroupResponse read_sync_group_response(WireReader& in, int version);
ErrorCode read_heartbeat_response(WireReader& in, int version);

}  // namespace whylag::kafka
