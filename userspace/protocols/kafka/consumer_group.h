// ConsumerGroupHeartbeat: the whole of the group protocol of KIP-848.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocols/kafka/protocol.h"

namespace whylag::kafka {

// Nothing means unchanged.
using PartitionList = std::optional<std::vector<TopicPartition>>;

struct ConsumerHeartbeatRequest {
  std::string group;
  std::string member_id;
  std::int32_t epoch = 0;  // 0 joins; below that leaves
  PartitionList owned;
};

struct ConsumerHeartbeatResponse {
  ErrorCode error = ErrorCode::none;
  PartitionList assignment;
};

ConsumerHeartbeatRequest read_consumer_heartbeat_request(WireReader& in, int version);
ConsumerHeartbeatResponse read_consumer_heartbeat_response(WireReader& in);

}  // namespace whylag::kafka
