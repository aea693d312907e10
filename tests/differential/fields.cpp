#include "fields.h"

#include <fmt/format.h>

#include "protocols/kafka/fetch.h"
#include "protocols/kafka/membership.h"
#include "protocols/kafka/metadata.h"

namespace whylag::test {
namespace {

using kafka::Api;
using Row = Json::array_t;

// The first of these fields that this version has. A null one reads as the default too.
Json field(const Json& object, std::initializer_list<const char*> names, Json otherwise = {}) {
  for (const char* name : names) {
    if (object.contains(name) && !object[name].is_null()) return object[name];
  }
  return otherwise;
}

Json text(const Json& object, const char* name) { return field(object, {name}, ""); }

Json topic_of(const Json& topic) {
  return topic.contains("topic_id") ? Json("id:" + topic["topic_id"].get<std::string>())
                                    : field(topic, {"topic", "name"});
}

// A row for each partition, of its topic, its number and what `more` gives. Null leaves the partition out.
template <typename More>
Row rows(const Json& topics, More more) {
  Row all;
  for (const Json& topic : topics) {
    for (const Json& partition : topic["partitions"]) {
      const Json rest = more(partition);
      const Json number = partition.is_number() ? partition : field(partition, {"partition", "partition_index"});
      if (!rest.is_null()) all.emplace_back(Row{topic_of(topic), number, rest});
    }
  }
  return all;
}

Row rows(const Json& topics) {
  return rows(topics, [](const Json&) { return true; });
}

Row rows_of(const Json& topics, const char* name) {
  return rows(topics, [name](const Json& partition) { return partition[name]; });
}

Row row(const TopicPartition& partition, const Json& rest = true) {
  return {partition.topic, partition.partition, rest};
}
Row row(const PartitionOffset& each) { return row(each.partition, each.offset); }

template <typename Element>
Row listed(const std::vector<Element>& elements) {
  Row all;
  for (const Element& element : elements) all.emplace_back(row(element));
  return all;
}

Json listed(const kafka::PartitionList& partitions) { return partitions ? Json(listed(*partitions)) : Json{}; }

Compared compare(const kafka::FetchRequest& read, const Json& message) {
  const Json replica = field(message, {"replica_state"}, message)["replica_id"];
  return {Row{read.from_replica, read.read_committed, read.max_wait.count(), read.session_epoch, listed(read.offsets),
              listed(read.forgotten)},
          Row{replica >= 0, field(message, {"isolation_level"}) == 1, message["max_wait_ms"],
              field(message, {"session_epoch"}, -1), rows_of(message["topics"], "fetch_offset"),
              rows(field(message, {"forgotten_topics_data"}))}};
}

Compared compare(const kafka::FetchResponse& read, const Json& message) {
  Row partitions;
  for (const kafka::FetchedPartition& each : read.partitions) {
    Row aborted;
    for (const auto& [producer, first] : each.aborted)
      aborted.push_back({{"producer_id", producer}, {"first_offset", first}});
    partitions.emplace_back(row(each.partition, Row{each.error, each.high_watermark, each.last_stable_offset, aborted,
                                                    fmt::format("{:02x}", fmt::join(each.records, ""))}));
  }
  const auto rest = [](const Json& each) {
    return Row{each["error_code"], each["high_watermark"], field(each, {"last_stable_offset"}, -1),
               field(each, {"aborted_transactions"}, Row{}), text(each, "records")};
  };
  return {Row{read.throttle.count(), read.error, partitions},
          Row{field(message, {"throttle_time_ms"}, 0), field(message, {"error_code"}, 0),
              rows(message["responses"], rest)}};
}

Compared compare(const kafka::GroupOffsets& read, const Json& message) {
  return {Row{read.group, listed(read.offsets)},
          Row{message["group_id"], rows_of(message["topics"], "committed_offset")}};
}

Compared compare(const kafka::PartitionErrors& read, const Json& message) {
  kafka::PartitionErrors written;
  for (const Json& each : rows_of(message["topics"], "error_code")) written[{each[0], each[1]}] = each[2];
  const auto as_rows = [](const kafka::PartitionErrors& errors) {
    Row all;
    for (const auto& [partition, error] : errors) all.emplace_back(row(partition, error));
    return all;
  };
  return {as_rows(read), as_rows(written)};
}

Json offset_if_good(const Json& partition) {
  Json offset = field(partition, {"committed_offset", "offset"}, -1);
  for (const Json& old : field(partition, {"old_style_offsets"})) offset = std::max(offset, old);
  return partition["error_code"] == 0 && offset >= 0 ? offset : Json{};
}

Compared compare(const std::vector<kafka::GroupOffsets>& read, const Json& message) {
  Compared groups{Row{}, Row{}};
  for (const auto& [group, offsets] : read) groups.read.push_back(Row{group, listed(offsets)});
  for (const Json& group : field(message, {"groups"}, Row{message})) {
    groups.written.push_back(Row{text(group, "group_id"), rows(group["topics"], offset_if_good)});
  }
  return groups;
}

std::string leader_of(const Json& partition, const Json& brokers) {
  std::string address;
  for (const Json& broker : brokers) {
    if (broker["node_id"] == partition["leader_id"])
      address = fmt::format("{}:{}", broker["host"].get<std::string>(), broker["port"].get<int>());
  }
  return address;
}

Compared compare(const kafka::MetadataResponse& read, const Json& message) {
  Compared names{Row{}, Row{}};
  Compared topics{Row{}, Row{}};
  for (const auto& [id, name] : read.names) names.read.push_back(Row{id, name});
  for (const TopicDescribed& topic : read.topics) {
    topics.read.push_back(topic.error);
    for (const auto& [number, leader] : topic.partitions) topics.read.push_back(Row{number, leader});
  }
  for (const Json& topic : message["topics"]) {
    if (topic.contains("topic_id") && !topic["name"].is_null())
      names.written.push_back(Row{topic_of(topic), topic["name"]});
    topics.written.push_back(topic["error_code"] == 0 ? "" : kafka::name_of(topic["error_code"]));
    for (const Json& partition : topic["partitions"])
      topics.written.push_back(Row{partition["partition_index"], leader_of(partition, message["brokers"])});
  }
  return {Row{names.read, topics.read}, Row{names.written, topics.written}};
}

Compared compare(const kafka::JoinGroupRequest& read, const Json& message) {
  const Json& protocols = message["protocols"];
  Row assignors;
  for (const Json& protocol : protocols) assignors.push_back(protocol["name"]);
  const Row owned = protocols.empty() ? Row{} : rows(field(protocols[0]["metadata"], {"owned_partitions"}));
  return {Row{read.group, read.member_id, read.protocol_type, read.assignors, listed(read.owned), read.reason},
          Row{message["group_id"], message["member_id"], message["protocol_type"], assignors, owned,
              text(message, "reason")}};
}

Compared compare(const kafka::LeaveGroupRequest& read, const Json& message) {
  const Json members = field(message, {"members"}, Row{message});
  const Json last = members.empty() ? Json::object() : members.back();
  return {Row{read.group, read.member_id, read.reason},
          Row{message["group_id"], text(last, "member_id"), text(last, "reason")}};
}

Json rows_if_given(const Json& topics) { return topics.is_null() ? Json{} : Json(rows(topics)); }

}  // namespace

Compared compare_request(Api api, int version, kafka::WireReader& in, const Json& message) {
  switch (api) {
    case Api::fetch: return compare(kafka::read_fetch_request(in, version), message);
    case Api::offset_commit: return compare(kafka::read_offset_commit_request(in, version), message);
    case Api::txn_offset_commit: return compare(kafka::read_txn_offset_commit_request(in, version), message);
    case Api::join_group: return compare(kafka::read_join_group_request(in, version), message);
    case Api::leave_group: return compare(kafka::read_leave_group_request(in, version), message);
    case Api::offset_fetch: return {kafka::read_offset_fetch_request(in, version), text(message, "group_id")};
    case Api::list_offsets:
      return {listed(kafka::read_list_offsets_request(in, version)),
              rows(message["topics"], [](const Json& each) { return each["timestamp"] == -1 ? Json(true) : Json{}; })};
    case Api::heartbeat:
    case Api::sync_group: {
      const auto read = kafka::read_member_request(in);
      return {Row{read.group, read.generation, read.member_id},
              Row{message["group_id"], message["generation_id"], message["member_id"]}};
    }
    case Api::consumer_group_heartbeat: {
      const auto read = kafka::read_consumer_heartbeat_request(in, version);
      return {Row{read.group, read.member_id, read.epoch, listed(read.owned)},
              Row{message["group_id"], message["member_id"], message["member_epoch"],
                  rows_if_given(message["topic_partitions"])}};
    }
    default: return {};
  }
}

Compared compare_response(Api api, int version, kafka::WireReader& in, const Json& message) {
  switch (api) {
    case Api::fetch: return compare(kafka::read_fetch_response(in, version), message);
    case Api::metadata: return compare(kafka::read_metadata_response(in, version), message);
    case Api::offset_commit: return compare(kafka::read_offset_commit_response(in, version), message);
    case Api::txn_offset_commit: return compare(kafka::read_txn_offset_commit_response(in, version), message);
    case Api::offset_fetch: return compare(kafka::read_offset_fetch_response(in, version), message);
    case Api::list_offsets:
      return {listed(kafka::read_list_offsets_response(in, version)), rows(message["topics"], offset_if_good)};
    case Api::heartbeat: return {kafka::read_heartbeat_response(in, version), message["error_code"]};
    case Api::sync_group: {
      const auto read = kafka::read_sync_group_response(in, version);
      return {Row{read.error, listed(read.assignment)},
              Row{message["error_code"], rows(message["assignment"]["assigned_partitions"])}};
    }
    case Api::consumer_group_heartbeat: {
      const auto read = kafka::read_consumer_heartbeat_response(in);
      return {Row{read.error, listed(read.assignment)},
              Row{message["error_code"], rows_if_given(field(message["assignment"], {"topic_partitions"}))}};
    }
    default: return {};
  }
}

}  // namespace whylag::test
