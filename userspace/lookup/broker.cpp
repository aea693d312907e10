#include "lookup/broker.h"

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

namespace whylag::lookup {
namespace {

constexpr int kTimeoutMilliseconds = 2000;

template <typename Object, void (*kDestroy)(Object*)>
struct Destroyer {
  void operator()(Object* object) const { kDestroy(object); }
};
template <typename Object, void (*kDestroy)(Object*)>
using Owned = std::unique_ptr<Object, Destroyer<Object, kDestroy>>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Partitions = std::map<TopicPartition, LookedUp::Partition>;

std::span<const rd_kafka_topic_partition_t> elements_of(const rd_kafka_topic_partition_list_t* list) {
  if (list == nullptr) return {};
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

template <typename Request>
Result<Event> ask(rd_kafka_t* client, Request request) {
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> replies{rd_kafka_queue_new(client)};
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kTimeoutMilliseconds, nullptr, 0);
  request(options.get(), replies.get());
  Event reply{rd_kafka_queue_poll(replies.get(), -1)};
  if (rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return fail(rd_kafka_event_error_string(reply.get()));
  return reply;
}

// With no broker to ask, librdkafka says that a group has no commits.
Result<> check_connection(rd_kafka_t* client) {
  if (rd_kafka_controllerid(client, kTimeoutMilliseconds) < 0) return fail("no broker answered");
  return {};
}

Result<> add_commits(rd_kafka_t* client, const std::string& group, Partitions& partitions) {
  const auto reply = ask(client, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
    rd_kafka_ListConsumerGroupOffsets_t* all = rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr);
    rd_kafka_ListConsumerGroupOffsets(client, &all, 1, options, replies);
    rd_kafka_ListConsumerGroupOffsets_destroy(all);
  });
  if (!reply) return fail(reply.error());
  std::size_t count = 0;
  const auto** groups = rd_kafka_ListConsumerGroupOffsets_result_groups(
      rd_kafka_event_ListConsumerGroupOffsets_result(reply->get()), &count);
  for (const auto* result : std::span{groups, count}) {
    if (const auto* error = rd_kafka_group_result_error(result)) return fail(rd_kafka_error_string(error));
    for (const auto& each : elements_of(rd_kafka_group_result_partitions(result))) {
      if (each.err == RD_KAFKA_RESP_ERR_NO_ERROR && each.offset >= 0)
        partitions[{each.topic, each.partition}].committed = each.offset;
    }
  }
  return {};
}

// A group that has never committed shows its topics only here. This fails for a group of KIP-848.
void add_assignments(rd_kafka_t* client, const std::string& group, Partitions& partitions) {
  const auto reply = ask(client, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
    const char* name = group.c_str();
    rd_kafka_DescribeConsumerGroups(client, &name, 1, options, replies);
  });
  if (!reply) return;
  std::size_t count = 0;
  const auto** groups =
      rd_kafka_DescribeConsumerGroups_result_groups(rd_kafka_event_DescribeConsumerGroups_result(reply->get()), &count);
  for (const auto* description : std::span{groups, count}) {
    for (std::size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(description); ++i) {
      const auto* assignment =
          rd_kafka_MemberDescription_assignment(rd_kafka_ConsumerGroupDescription_member(description, i));
      for (const auto& each : elements_of(rd_kafka_MemberAssignment_partitions(assignment)))
        partitions[{each.topic, each.partition}];
    }
  }
}

Result<> add_ends(rd_kafka_t* client, Partitions& partitions) {
  if (partitions.empty()) return {};
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list{
      rd_kafka_topic_partition_list_new(0)};
  for (const auto& [key, unused] : partitions) {
    rd_kafka_topic_partition_list_add(list.get(), key.topic.c_str(), key.partition)->offset = RD_KAFKA_OFFSET_END;
  }
  if (const auto error = rd_kafka_offsets_for_times(client, list.get(), kTimeoutMilliseconds))
    return fail(rd_kafka_err2str(error));
  for (const auto& each : elements_of(list.get())) {
    if (each.err == RD_KAFKA_RESP_ERR_NO_ERROR && each.offset >= 0)
      partitions[{each.topic, each.partition}].end = each.offset;
  }
  return {};
}

}  // namespace

Broker::Broker() : client_(nullptr, rd_kafka_destroy) {}

Result<std::unique_ptr<Broker>> Broker::open(const std::string& address, const std::vector<Property>& properties) {
  std::unique_ptr<Broker> broker{new Broker};
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> settings{rd_kafka_conf_new()};
  std::array<char, 512> error{};
  const auto set = [&](const std::string& name, const std::string& value) {
    return rd_kafka_conf_set(settings.get(), name.c_str(), value.c_str(), error.data(), error.size()) ==
           RD_KAFKA_CONF_OK;
  };
  set("client.id", "whylag");
  for (const Property& property : properties) {
    // The file may be the consumer's own.
    if (property.name.starts_with("group.")) continue;
    if (!set(property.name, property.value)) return fail(fmt::format("line {}: {}.", property.line, error.data()));
  }
  set("bootstrap.servers", address);
  set("allow.auto.create.topics", "false");
  rd_kafka_conf_set_opaque(settings.get(), broker.get());
  rd_kafka_conf_set_log_cb(settings.get(), nullptr);
  rd_kafka_conf_set_error_cb(settings.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) static_cast<Broker*>(self)->last_complaint_ = reason;
  });
  broker->client_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, settings.get(), error.data(), error.size()));
  if (!broker->client_) return fail(fmt::format("{}.", error.data()));
  static_cast<void>(settings.release());
  return broker;
}

Result<LookedUp> Broker::look_up(const Wanted& wanted) {
  LookedUp found{wanted.group, std::chrono::steady_clock::now(), {}};
  Partitions partitions;
  bool lacks_names = false;
  for (const TopicPartition& partition : wanted.partitions) {
    lacks_names |= is_topic_id(partition.topic);
    if (!is_topic_id(partition.topic)) partitions[partition];
  }
  Result<> done = check_connection(client_.get());
  if (done && wanted.group) done = add_commits(client_.get(), *wanted.group, partitions);
  if (done && wanted.group && lacks_names) add_assignments(client_.get(), *wanted.group, partitions);
  if (!lacks_names)
    std::erase_if(partitions,
                  [&](const auto& entry) { return std::ranges::count(wanted.partitions, entry.first) == 0; });
  if (done) done = add_ends(client_.get(), partitions);
  rd_kafka_poll(client_.get(), 0);
  if (!done) return fail(last_complaint_.empty() ? done.error().message : last_complaint_);
  last_complaint_.clear();
  for (auto& [key, partition] : partitions) found.partitions.push_back({key, partition.committed, partition.end});
  return found;
}

}  // namespace whylag::lookup
