#include "lookup/broker.h"

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "files/own_files.h"
#include "lookup/topics.h"

namespace whylag::lookup {
namespace {

constexpr int kTimeoutMilliseconds = 2000;
// Each topic takes a request, but a new partition is noticed no sooner than this.
constexpr Duration kLeadersLifetime = std::chrono::seconds{2};

template <typename Object, void (*kDestroy)(Object*)>
struct Destroyer {
  void operator()(Object* object) const { kDestroy(object); }
};
template <typename Object, void (*kDestroy)(Object*)>
using Owned = std::unique_ptr<Object, Destroyer<Object, kDestroy>>;
using Reply = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Offsets = std::map<TopicPartition, Offset>;

std::span<const rd_kafka_topic_partition_t> elements_of(const rd_kafka_topic_partition_list_t* list) {
  if (list == nullptr) return {};
  return {list->elems, static_cast<std::size_t>(list->cnt)};
}

void add_offsets(const rd_kafka_topic_partition_list_t* list, Offsets& offsets) {
  for (const auto& each : elements_of(list)) {
    if (each.err == RD_KAFKA_RESP_ERR_NO_ERROR && each.offset >= 0) offsets[{each.topic, each.partition}] = each.offset;
  }
}

template <typename Request>
Result<Reply> ask(rd_kafka_t* client, Request request) {
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> replies{rd_kafka_queue_new(client)};
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kTimeoutMilliseconds, nullptr, 0);
  request(options.get(), replies.get());
  Reply reply{rd_kafka_queue_poll(replies.get(), -1)};
  if (rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return fail(rd_kafka_event_error_string(reply.get()));
  return reply;
}

// With no broker to ask, librdkafka says that a group has no commits.
Result<> check_connection(rd_kafka_t* client) {
  if (rd_kafka_controllerid(client, kTimeoutMilliseconds) < 0) return fail("no broker answered");
  return {};
}

Result<Offsets> commits_of(rd_kafka_t* client, const std::string& group) {
  const auto reply = ask(client, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
    rd_kafka_ListConsumerGroupOffsets_t* all = rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr);
    rd_kafka_ListConsumerGroupOffsets(client, &all, 1, options, replies);
    rd_kafka_ListConsumerGroupOffsets_destroy(all);
  });
  if (!reply) return fail(reply.error());
  Offsets commits;
  std::size_t count = 0;
  const auto** groups = rd_kafka_ListConsumerGroupOffsets_result_groups(
      rd_kafka_event_ListConsumerGroupOffsets_result(reply->get()), &count);
  for (const auto* result : std::span{groups, count}) {
    if (const auto* error = rd_kafka_group_result_error(result)) return fail(rd_kafka_error_string(error));
    add_offsets(rd_kafka_group_result_partitions(result), commits);
  }
  return commits;
}

// Nothing during a rebalance, for a group with no members, or for one of KIP-848, which this request cannot describe.
std::optional<Owners> owners_in(rd_kafka_t* client, const std::string& group) {
  const auto reply = ask(client, [&](const rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
    const char* name = group.c_str();
    rd_kafka_DescribeConsumerGroups(client, &name, 1, options, replies);
  });
  if (!reply) return std::nullopt;
  std::size_t count = 0;
  const auto** groups =
      rd_kafka_DescribeConsumerGroups_result_groups(rd_kafka_event_DescribeConsumerGroups_result(reply->get()), &count);
  if (count != 1 || rd_kafka_ConsumerGroupDescription_error(*groups) != nullptr ||
      rd_kafka_ConsumerGroupDescription_state(*groups) != RD_KAFKA_CONSUMER_GROUP_STATE_STABLE)
    return std::nullopt;
  Owners owners;
  for (std::size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(*groups); ++i) {
    const auto* member = rd_kafka_ConsumerGroupDescription_member(*groups, i);
    const auto* assignment = rd_kafka_MemberDescription_assignment(member);
    for (const auto& each : elements_of(rd_kafka_MemberAssignment_partitions(assignment)))
      owners[{each.topic, each.partition}] = rd_kafka_MemberDescription_consumer_id(member);
  }
  return owners;
}

// A topic that does not exist, or may not be described, has no partitions.
Result<Leaders> ask_for_leaders(rd_kafka_t* client, const std::string& topic) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle{rd_kafka_topic_new(client, topic.c_str(), nullptr)};
  if (!handle) return Leaders{};
  const rd_kafka_metadata_t* answer = nullptr;
  if (const auto error = rd_kafka_metadata(client, 0, handle.get(), &answer, kTimeoutMilliseconds))
    return fail(rd_kafka_err2str(error));
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  Leaders leaders;
  for (const auto& described : std::span{metadata->topics, static_cast<std::size_t>(metadata->topic_cnt)}) {
    for (const auto& partition : std::span{described.partitions, static_cast<std::size_t>(described.partition_cnt)})
      leaders[partition.id] = partition.leader;
  }
  return leaders;
}

// librdkafka reads committed records unless the properties say otherwise, so the ends are last stable offsets.
Result<> add_bounds(rd_kafka_t* client, const std::vector<TopicPartition>& partitions, Offset which, Offsets& bounds) {
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list{
      rd_kafka_topic_partition_list_new(0)};
  for (const auto& [topic, number] : partitions)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), number)->offset = which;
  if (const auto error = rd_kafka_offsets_for_times(client, list.get(), kTimeoutMilliseconds))
    return fail(rd_kafka_err2str(error));
  add_offsets(list.get(), bounds);
  return {};
}

// Each leader is asked apart, so that one that is down costs only its own partitions' ends.
Result<Offsets> ends_of(rd_kafka_t* client, const std::map<std::int32_t, std::vector<TopicPartition>>& by_leader) {
  Offsets ends;
  Result<> outcome;
  for (const auto& [leader, partitions] : by_leader) {
    if (leader < 0) continue;
    if (auto asked = add_bounds(client, partitions, RD_KAFKA_OFFSET_END, ends); !asked) outcome = std::move(asked);
  }
  if (ends.empty() && !outcome) return fail(outcome.error());
  return ends;
}

// Before 2.6.1 the library repeats its nonce, which only older brokers forgive.
std::string remark_on(const std::string& complaint) {
  constexpr int kFirstWithRightNonce = 0x02060100;
  if (complaint.find("mechanism SCRAM") == std::string::npos || rd_kafka_version() >= kFirstWithRightNonce) return {};
  return fmt::format(
      ". Kafka 4 refuses the SCRAM of this build's librdkafka {}, whatever the password: use PLAIN, a client "
      "certificate, or a build with 2.6.1 or later",
      rd_kafka_version_str());
}

std::optional<Offset> offset_in(const Offsets& offsets, const TopicPartition& partition) {
  const auto found = offsets.find(partition);
  return found == offsets.end() ? std::nullopt : std::optional{found->second};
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
  const auto names_authorities = [](const Property& each) { return each.name.starts_with("ssl.ca."); };
  if (const std::string file = default_authorities();
      !file.empty() && std::ranges::none_of(properties, names_authorities))
    set("ssl.ca.location", file);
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
  auto found = check_connection(client_.get()).and_then([&] { return ask_about(wanted); });
  rd_kafka_poll(client_.get(), 0);
  if (!found) {
    leaders_.clear();
    return fail(last_complaint_.empty() ? found.error().message : last_complaint_ + remark_on(last_complaint_));
  }
  last_complaint_.clear();
  return found;
}

Result<LookedUp> Broker::ask_about(const Wanted& wanted) {
  LookedUp found{wanted.group, std::chrono::steady_clock::now(), {}};
  if (found.asked - leaders_asked_ > kLeadersLifetime) leaders_.clear();
  if (leaders_.empty()) leaders_asked_ = found.asked;
  const auto commits = wanted.group ? commits_of(client_.get(), *wanted.group) : Offsets{};
  if (!commits) return fail(commits.error());
  auto owners = wanted.group ? owners_in(client_.get(), *wanted.group) : std::nullopt;

  std::map<std::int32_t, std::vector<TopicPartition>> by_leader;
  for (const std::string& topic : topics_of_interest(wanted.partitions, owners, *commits)) {
    if (!leaders_.contains(topic)) {
      auto leaders = ask_for_leaders(client_.get(), topic);
      if (!leaders) return fail(leaders.error());
      leaders_[topic] = std::move(*leaders);
    }
    for (const auto& [number, leader] : leaders_[topic]) {
      by_leader[leader].push_back({topic, number});
      found.partitions.push_back({{topic, number}});
    }
  }
  const auto ends = ends_of(client_.get(), by_leader);
  if (!ends) return fail(ends.error());
  std::vector<TopicPartition> never_read;
  for (LookedUp::Partition& each : found.partitions) {
    each.committed = offset_in(*commits, each.partition);
    each.end = offset_in(*ends, each.partition);
    if (owners) each.owner = (*owners)[each.partition];
    if (each.owner == "" && !each.committed && each.end) never_read.push_back(each.partition);
  }
  Offsets starts;
  if (!never_read.empty() && add_bounds(client_.get(), never_read, RD_KAFKA_OFFSET_BEGINNING, starts)) {
    for (LookedUp::Partition& each : found.partitions) each.start = offset_in(starts, each.partition);
  }
  return found;
}

}  // namespace whylag::lookup
