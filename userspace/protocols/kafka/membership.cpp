#include "protocols/kafka/membership.h"

#include <algorithm>
#include <set>

namespace whylag::kafka {
namespace {

void add_membership_error(const std::string& group, ErrorCode error, Decoded& out) {
  if (error == ErrorCode::rebalance_in_progress) out.add(RebalanceAnnounced{}, group);
  if (error == ErrorCode::unknown_member_id || error == ErrorCode::illegal_generation ||
      error == ErrorCode::fenced_member_epoch) {
    out.add(MembershipLost{}, group);
  }
}

PartitionList sorted(PartitionList partitions) {
  if (partitions) std::ranges::sort(*partitions);
  return partitions;
}

}  // namespace

void on_join(const JoinGroupRequest& request, Decoded& out) {
  if (request.protocol_type != "consumer") return;
  // A client is cooperative only if all of its assignors are. Kafka Streams has its own.
  const bool cooperative =
      !request.assignors.empty() && std::ranges::all_of(request.assignors, [](const std::string& assignor) {
        return assignor == "cooperative-sticky" || assignor == "stream";
      });
  if (!request.owned.empty()) out.add(Assigned{-1, request.owned, request.member_id, true}, request.group);
  out.add(Joining{cooperative ? RebalanceProtocol::cooperative : RebalanceProtocol::classic, request.member_id.empty(),
                  cooperative && !request.owned.empty(), request.reason},
          request.group);
}

void on_heartbeat(const MemberRequest& request, ErrorCode error, Decoded& out) {
  if (error == ErrorCode::none) out.add(StillMember{request.member_id}, request.group);
  add_membership_error(request.group, error, out);
}

void on_sync(const MemberRequest& request, SyncGroupResponse response, Decoded& out) {
  if (response.error == ErrorCode::none && response.assignment) {
    out.add(Assigned{request.generation, std::move(*response.assignment), request.member_id}, request.group);
  }
  add_membership_error(request.group, response.error, out);
}

void on_commit(GroupOffsets request, const PartitionErrors& errors, Decoded& out) {
  std::set<ErrorCode> failures;
  std::erase_if(request.offsets, [&](const PartitionOffset& commit) {
    const auto error = errors.find(commit.partition);
    if (error != errors.end() && error->second != ErrorCode::none) failures.insert(error->second);
    return error == errors.end() || error->second != ErrorCode::none || commit.offset < 0;
  });
  out.add(Committed{std::move(request.offsets)}, request.group);
  if (failures.contains(ErrorCode::unknown_member_id)) out.add(MembershipLost{}, request.group);
  for (const ErrorCode failure : failures) out.add(CommitFailed{name_of(failure)}, request.group);
}

void Reconciliation::on_request(const ConsumerHeartbeatRequest& request, Decoded& out) {
  if (request.epoch <= 0) {
    *this = {};
    if (request.epoch < 0) return out.add(LeftGroup{}, request.group);
    return out.add(Joining{RebalanceProtocol::consumer, true, false, {}}, request.group);
  }
  if (!request.owned) return;
  owned_ = sorted(request.owned);
  const bool is_reconciled = owned_ == target_;
  if (is_reconciled) target_.reset();
  // The epoch is each member's own, so it is no generation of the group.
  out.add(Assigned{0, *request.owned, request.member_id, !is_reconciled}, request.group);
}

void Reconciliation::on_response(const ConsumerHeartbeatRequest& request, ConsumerHeartbeatResponse response,
                                 Decoded& out) {
  if (request.epoch < 0) return;
  add_membership_error(request.group, response.error, out);
  if (response.error != ErrorCode::none) return;
  const PartitionList assignment = sorted(std::move(response.assignment));
  if (assignment && assignment != owned_ && assignment != target_) {
    target_ = assignment;
    out.add(RebalanceAnnounced{}, request.group);
    out.add(Joining{RebalanceProtocol::consumer, false, true, {}}, request.group);
  } else if (request.epoch > 0) {
    out.add(StillMember{request.member_id}, request.group);
  }
}

}  // namespace whylag::kafka
