#include "protocols/kafka/conversation.h"

#include <algorithm>

#include "protocols/kafka/metadata.h"

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostPendingRequests = 16;

void on_ends_listed(const std::vector<TopicPartition>& asked, const std::vector<PartitionOffset>& listed,
                    Decoded& out) {
  for (const auto& [partition, end] : listed) {
    if (std::ranges::binary_search(asked, partition)) out.add(Fetched{partition, end, {}});
  }
}

void on_commits_fetched(const std::string& asked_group, const std::vector<GroupOffsets>& groups, Decoded& out) {
  for (const auto& [group, offsets] : groups) out.add(Committed{offsets, true}, group.empty() ? asked_group : group);
}

}  // namespace

Decoded Conversation::read(const Chunk& frame, Inflater& inflater, bool opens_records) {
  form_ = opens_records ? RecordsForm::open : RecordsForm::summarise;
  if (frame.covers) form_ = RecordsForm::summarised;
  const Api api{frame.api_key};
  const int version = frame.api_version;
  const auto versions = versions_of(api);
  Decoded out;
  if (!versions || version < versions->oldest || version > versions->newest) {
    out.add(NotDecoded{frame.api_key, frame.api_version});
    out.errors = 1;
    return out;
  }

  WireReader in{frame.bytes, version >= versions->first_flexible};
  const auto pending = std::ranges::find(pending_, frame.correlation_id, &Pending::correlation_id);
  if (frame.is_request) {
    const Bytes client_id = in.take(std::max<int>(frame.client_id_length, 0));
    client_id_.assign(client_id.begin(), client_id.end());
    in.skip_tagged_fields();
    if (pending != pending_.end()) pending_.erase(pending);
    if (auto request = read_request(api, version, in, out); request && in.ok()) {
      pending_.push_back({frame.correlation_id, std::move(*request)});
      if (pending_.size() > kMostPendingRequests) pending_.pop_front();
    }
  } else if (api == Api::metadata) {
    in.skip_tagged_fields();
    MetadataResponse response = read_metadata_response(in, version);
    for (TopicNamed& topic : response.names) out.add(std::move(topic));
    for (TopicDescribed& topic : response.topics) out.add(std::move(topic));
  } else if (pending != pending_.end()) {
    in.skip_tagged_fields();
    read_response(api, version, pending->request, in, inflater, out);
    pending_.erase(pending);
  }
  if (!in.ok()) return {.facts = {}, .errors = 1};
  for (KafkaFact& fact : out.facts) fact.client_id = client_id_;
  return out;
}

std::optional<Conversation::Request> Conversation::read_request(Api api, int version, WireReader& in, Decoded& out) {
  switch (api) {
    case Api::fetch: {
      FetchRequest request = read_fetch_request(in, version);
      if (request.from_replica || !in.ok()) break;
      session_.on_request(request, out);
      return request;
    }
    case Api::list_offsets: {
      auto partitions = read_list_offsets_request(in, version);
      std::ranges::sort(partitions);
      return partitions;
    }
    case Api::consumer_group_heartbeat: {
      ConsumerHeartbeatRequest request = read_consumer_heartbeat_request(in, version);
      if (in.ok()) reconciliation_.on_request(request, out);
      return request;
    }
    case Api::offset_commit: return read_offset_commit_request(in, version);
    case Api::txn_offset_commit: return read_txn_offset_commit_request(in, version);
    case Api::offset_fetch: return GroupOffsets{read_offset_fetch_request(in, version), {}};
    case Api::heartbeat:
    case Api::sync_group: return read_member_request(in);
    case Api::join_group: on_join(read_join_group_request(in, version), out); break;
    case Api::leave_group: {
      const LeaveGroupRequest request = read_leave_group_request(in, version);
      out.add(LeftGroup{request.reason}, request.group);
      break;
    }
    case Api::api_versions:
      if (version >= 3) out.add(ClientSoftware{in.string(), in.string()});
      break;
    case Api::share_group_heartbeat: out.add(OtherGroup{GroupKind::share}, in.string()); break;
    case Api::streams_group_heartbeat: out.add(OtherGroup{GroupKind::streams}, in.string()); break;
    case Api::metadata: break;
  }
  return std::nullopt;
}

void Conversation::read_response(Api api, int version, Request& request, WireReader& in, Inflater& inflater,
                                 Decoded& out) {
  if (const auto* fetch = std::get_if<FetchRequest>(&request); fetch != nullptr && api == Api::fetch) {
    const FetchResponse response = read_fetch_response(in, version, form_);
    if (in.ok()) session_.on_response(*fetch, response, inflater, out);
  } else if (auto* offsets = std::get_if<GroupOffsets>(&request)) {
    if (api == Api::offset_fetch) {
      on_commits_fetched(offsets->group, read_offset_fetch_response(in, version), out);
    } else {
      const auto read = api == Api::offset_commit ? read_offset_commit_response : read_txn_offset_commit_response;
      on_commit(std::move(*offsets), read(in, version), out);
    }
  } else if (const auto* member = std::get_if<MemberRequest>(&request)) {
    if (api == Api::heartbeat) on_heartbeat(*member, read_heartbeat_response(in, version), out);
    if (api == Api::sync_group) on_sync(*member, read_sync_group_response(in, version), out);
  } else if (const auto* heartbeat = std::get_if<ConsumerHeartbeatRequest>(&request)) {
    ConsumerHeartbeatResponse response = read_consumer_heartbeat_response(in);
    if (in.ok()) reconciliation_.on_response(*heartbeat, std::move(response), out);
  } else if (const auto* asked = std::get_if<std::vector<TopicPartition>>(&request)) {
    on_ends_listed(*asked, read_list_offsets_response(in, version), out);
  }
}

}  // namespace whylag::kafka
