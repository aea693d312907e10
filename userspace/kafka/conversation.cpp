#include "kafka/conversation.h"

#include <algorithm>
#include <map>

#include "kafka/metadata.h"
#include "kafka/record_batches.h"

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostPendingRequests = 16;

template <typename Fact>
void add(Decoded& out, std::optional<std::string> group, Fact fact) {
  out.facts.push_back({{}, std::move(group), std::move(fact)});
}

void add_membership_error(Decoded& out, const std::string& group, ErrorCode error) {
  if (error == ErrorCode::rebalance_in_progress) add(out, group, RebalanceAnnounced{});
  if (error == ErrorCode::unknown_member_id || error == ErrorCode::illegal_generation)
    add(out, group, MembershipLost{});
}

Joining joining_of(const JoinGroupRequest& request) {
  const bool keeps_partitions = !request.owned.empty();
  // A client is cooperative only if all of its assignors are.
  const bool cooperative =
      !request.assignors.empty() && std::ranges::all_of(request.assignors, [](const std::string& assignor) {
        return assignor == "cooperative-sticky";
      });
  return {cooperative ? RebalanceProtocol::cooperative : RebalanceProtocol::classic, request.member_id.empty(),
          cooperative && keeps_partitions};
}

void add_fetched(Decoded& out, const FetchRequest& request, const FetchResponse& response, Inflater& inflater) {
  std::map<TopicPartition, Offset> asked;
  for (const auto& [partition, offset] : request.offsets) asked[partition] = offset;
  for (const FetchedPartition& data : response.partitions) {
    const bool is_stable_known = request.read_committed && data.last_stable_offset >= 0;
    const Offset end = is_stable_known ? data.last_stable_offset : data.high_watermark;
    if (data.error != ErrorCode::none || end < 0) continue;
    Batches batches = read_record_batches(data, asked[data.partition], inflater);
    out.errors += batches.errors;
    add(out, std::nullopt, Fetched{data.partition, end, std::move(batches.batches)});
  }
}

void add_committed(Decoded& out, GroupOffsets request, const PartitionErrors& errors) {
  std::erase_if(request.offsets, [&](const PartitionOffset& commit) {
    const auto error = errors.find(commit.partition);
    return error == errors.end() || error->second != ErrorCode::none || commit.offset < 0;
  });
  add(out, request.group, Committed{std::move(request.offsets)});
}

}  // namespace

Decoded Conversation::read(const Chunk& frame, Inflater& inflater) {
  const Api api{frame.api_key};
  const auto versions = versions_of(api);
  Decoded out;
  if (!versions || frame.api_version < versions->oldest || frame.api_version > versions->newest) {
    add(out, std::nullopt, NotDecoded{frame.api_key, frame.api_version});
    out.errors = 1;
    return out;
  }

  WireReader in{frame.bytes, frame.api_version >= versions->first_flexible};
  if (frame.is_request) {
    const Bytes client_id = in.take(std::max<int>(frame.client_id_length, 0));
    client_id_.assign(client_id.begin(), client_id.end());
    in.skip_tagged_fields();
    read_request(api, frame, in, out);
  } else {
    in.skip_tagged_fields();
    read_response(api, frame, in, inflater, out);
  }
  if (!in.ok()) return {.facts = {}, .errors = 1};
  for (KafkaFact& fact : out.facts) fact.client_id = client_id_;
  return out;
}

void Conversation::read_request(Api api, const Chunk& frame, WireReader& in, Decoded& out) {
  const int version = frame.api_version;
  const auto keep = [&](auto request) {
    if (pending_.size() == kMostPendingRequests) pending_.pop_front();
    if (in.ok()) pending_.push_back({frame.correlation_id, std::move(request)});
  };
  switch (api) {
    case Api::fetch:
      if (FetchRequest request = read_fetch_request(in, version); !request.from_replica) {
        std::erase_if(request.offsets, [](const PartitionOffset& asked) { return asked.offset < 0; });
        add(out, std::nullopt, Fetching{request.offsets});
        keep(std::move(request));
      }
      break;
    case Api::offset_commit: keep(read_offset_commit_request(in, version)); break;
    case Api::offset_fetch: keep(GroupOffsets{read_offset_fetch_request(in, version), {}}); break;
    case Api::join_group:
      if (const auto request = read_join_group_request(in, version); request.protocol_type == "consumer") {
        add(out, request.group, joining_of(request));
      }
      break;
    case Api::heartbeat:
    case Api::sync_group: keep(read_member_request(in)); break;
    case Api::leave_group: add(out, in.string(), LeftGroup{}); break;
    case Api::metadata: break;
  }
}

void Conversation::read_response(Api api, const Chunk& frame, WireReader& in, Inflater& inflater, Decoded& out) {
  const int version = frame.api_version;
  const std::int32_t id = frame.correlation_id;
  switch (api) {
    case Api::fetch:
      if (const auto request = take_request<FetchRequest>(id)) {
        add_fetched(out, *request, read_fetch_response(in, version), inflater);
      }
      break;
    case Api::metadata:
      for (TopicNamed& topic : read_metadata_response(in, version)) add(out, std::nullopt, std::move(topic));
      break;
    case Api::offset_commit:
      if (auto request = take_request<GroupOffsets>(id)) {
        add_committed(out, std::move(*request), read_offset_commit_response(in, version));
      }
      break;
    case Api::offset_fetch:
      if (const auto request = take_request<GroupOffsets>(id)) {
        for (auto& [group, offsets] : read_offset_fetch_response(in, version)) {
          add(out, group.empty() ? request->group : group, Committed{std::move(offsets)});
        }
      }
      break;
    case Api::heartbeat:
      if (const auto request = take_request<MemberRequest>(id)) {
        const ErrorCode error = read_heartbeat_response(in, version);
        if (error == ErrorCode::none) add(out, request->group, StillMember{});
        add_membership_error(out, request->group, error);
      }
      break;
    case Api::sync_group:
      if (const auto request = take_request<MemberRequest>(id)) {
        SyncGroupResponse response = read_sync_group_response(in, version);
        if (response.error == ErrorCode::none && response.assignment) {
          add(out, request->group, Assigned{request->generation, std::move(*response.assignment)});
        }
        add_membership_error(out, request->group, response.error);
      }
      break;
    case Api::join_group:
    case Api::leave_group: break;
  }
}

template <typename Request>
std::optional<Request> Conversation::take_request(std::int32_t correlation_id) {
  const auto found = std::ranges::find(pending_, correlation_id, &Pending::correlation_id);
  if (found == pending_.end() || !std::holds_alternative<Request>(found->request)) return std::nullopt;
  Request request = std::get<Request>(std::move(found->request));
  pending_.erase(found);
  return request;
}

}  // namespace whylag::kafka
