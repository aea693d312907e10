// What a group's messages say of the member that sends them.
#pragma once

#include "protocols/kafka/classic_group.h"
#include "protocols/kafka/consumer_group.h"
#include "protocols/kafka/decoded.h"
#include "protocols/kafka/offsets.h"

namespace whylag::kafka {

void on_join(const JoinGroupRequest& request, Decoded& out);
void on_heartbeat(const MemberRequest& request, ErrorCode error, Decoded& out);
void on_sync(const MemberRequest& request, SyncGroupResponse response, Decoded& out);
void on_commit(GroupOffsets request, const PartitionErrors& errors, Decoded& out);

// Under KIP-848 a rebalance runs from a response with a new assignment to the request that owns just that.
class Reconciliation {
 public:
  void on_request(const ConsumerHeartbeatRequest& request, Decoded& out);
  void on_response(const ConsumerHeartbeatRequest& request, ConsumerHeartbeatResponse response, Decoded& out);

 private:
  PartitionList owned_;
  PartitionList target_;
};

}  // namespace whylag::kafka
