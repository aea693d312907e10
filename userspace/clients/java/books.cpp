#include "clients/java/books.h"

#include <endian.h>

#include <bit>
#include <map>

#include "clients/java/batches.h"

namespace whylag::clients::java {
namespace {

using runtimes::hotspot::constant_name;
using runtimes::hotspot::entries_of;
using runtimes::hotspot::MapEntry;
using runtimes::hotspot::value_for;
using std::chrono::milliseconds;
using Membership = ClientState::Membership;

constexpr std::int64_t kMostAssignedPartitions = 8192;
constexpr std::size_t kMostBrokers = 512;

std::optional<Offset> if_offset(std::optional<std::int64_t> number) { return number >= 0 ? number : std::nullopt; }

std::optional<WallTime> if_time(std::optional<std::int64_t> number) {
  return number > 0 ? std::optional{WallTime{milliseconds{*number}}} : std::nullopt;
}

std::optional<TopicPartition> name_of(const Object& partition) {
  auto topic = partition["topic"].text();
  const auto number = partition.number("partition");
  if (!topic || topic->empty() || !(number >= 0)) return std::nullopt;
  return TopicPartition{std::move(*topic), static_cast<std::int32_t>(*number)};
}

// By broker. Each answer in a fetch session moves its epoch on.
using Epochs = std::map<std::optional<std::int64_t>, std::int32_t>;

Epochs epochs_of(const Object& fetcher) {
  Epochs epochs;
  for (const MapEntry& session :
       entries_of(fetcher["sessionHandlers"], kMostBrokers).value_or(std::vector<MapEntry>{})) {
    const auto epoch = session.value["nextMetadata"].number("epoch");
    if (const auto broker = session.key.number("value"); broker && epoch > 0)
      epochs[broker] = static_cast<std::int32_t>(*epoch);
  }
  return epochs;
}

std::optional<std::int64_t> broker_of(const Object& state) {
  const Object replica = state["preferredReadReplica"];
  return replica ? replica.number("value") : unwrapped(state["position"]["currentLeader"]["leader"]).number("id");
}

std::optional<ClientState::Partition> read_partition(const Object& key, const Object& state,
                                                     const std::optional<FetchSettings>& settings,
                                                     const Epochs& epochs) {
  auto name = name_of(key);
  const auto is_paused = state.number("paused");
  if (!name || !is_paused || !state.has("position")) return std::nullopt;
  ClientState::Partition partition{std::move(*name), if_offset(state["position"].number("offset"))};
  partition.is_paused = *is_paused != 0;
  partition.high_watermark = if_offset(state["highWatermark"].number("value"));
  if (settings && !settings->reads_committed) {
    partition.end = partition.high_watermark;
  } else if (const auto stable = if_offset(state["lastStableOffset"].number("value"));
             settings || stable == partition.high_watermark) {
    partition.end = stable;
  }
  const bool is_caught_up = !partition.is_paused && partition.position && partition.position == partition.end;
  if (const auto epoch = is_caught_up ? epochs.find(broker_of(state)) : epochs.end();
      epoch != epochs.end() && constant_name(state["fetchState"]).starts_with("FETCHING"))
    partition.fetch_epoch = epoch->second;
  return partition;
}

// The client takes a partition out of this map and puts it back after each fetch, and `size` stays as it was. A new
// assignment that is half in place may have the old one's size, and shows only by the lock.
std::optional<std::vector<ClientState::Partition>> read_assignment(const Object& subscriptions,
                                                                   const std::optional<FetchSettings>& settings,
                                                                   const Epochs& epochs) {
  const Object assignment = subscriptions["assignment"];
  const Object map = assignment["map"];
  const auto changes = map.number("modCount");
  const auto size = assignment.number("size");
  if (!changes || !size || *size > kMostAssignedPartitions) return std::nullopt;
  std::vector<MapEntry> entries;
  for (Object entry = map["head"].snapshot(); entry && std::cmp_less_equal(entries.size(), *size);
       entry = entry["after"].snapshot())
    entries.push_back({entry["key"], entry["value"]});
  if (std::cmp_not_equal(entries.size(), *size) || subscriptions.is_locked() || map.number("size") != size ||
      map.number("modCount") != changes)
    return std::nullopt;

  std::vector<ClientState::Partition> partitions;
  for (const MapEntry& entry : entries) {
    auto partition = read_partition(entry.key, entry.value.snapshot(), settings, epochs);
    if (!partition) return std::nullopt;
    partitions.push_back(std::move(*partition));
  }
  std::ranges::sort(partitions, {}, &ClientState::Partition::partition);
  if (std::ranges::adjacent_find(partitions, {}, &ClientState::Partition::partition) != partitions.end())
    return std::nullopt;
  return partitions;
}

void add_topics(const Object& metadata, Topics& known, ClientState& state) {
  const Object snapshot = metadata[metadata.has("cache") ? "cache" : "metadataSnapshot"];
  if (std::exchange(known.snapshot, snapshot.address()) != snapshot.address() ||
      known.by_name.size() > kMostAssignedPartitions)
    known.by_name.clear();
  for (ClientState::Partition& each : state.partitions) {
    const std::string& name = each.partition.topic;
    const auto [topic, is_new] = known.by_name.try_emplace(name);
    if (is_new) {
      const Object id = value_for(snapshot["topicIds"], name);
      const std::array<std::uint64_t, 2> halves{htobe64(id.number("mostSignificantBits").value_or(0)),
                                                htobe64(id.number("leastSignificantBits").value_or(0))};
      topic->second = {
          std::bit_cast<TopicId>(halves), static_cast<bool>(value_for(snapshot["unauthorizedTopics"], name)),
          static_cast<std::int32_t>(
              value_for(snapshot["clusterInstance"]["partitionsByTopic"], name)["list"].number("size").value_or(0))};
    }
    each.partitions_of_topic = topic->second.partitions;
    if (topic->second.is_refused) each.error = "TOPIC_AUTHORIZATION_FAILED";
    if (topic->second.id != TopicId{} && (state.topics.empty() || state.topics.back().second != name))
      state.topics.emplace_back(topic->second.id, name);
  }
}

Object poll_timer_of(const Parts& parts) {
  return (parts.coordinator ? parts.coordinator["heartbeat"] : parts.heartbeats)["pollTimer"];
}

void add_classic_membership(const Parts& parts, ClientState& state) {
  const Object coordinator = parts.coordinator.snapshot();
  state.group = coordinator["rebalanceConfig"]["groupId"].text();
  state.generation = static_cast<std::int32_t>(
      std::max<std::int64_t>(coordinator["generation"].number("generationId").value_or(0), 0));
  state.protocol = constant_name(coordinator["protocol"]) == "COOPERATIVE" ? RebalanceProtocol::cooperative
                                                                           : RebalanceProtocol::classic;
  const std::string name = constant_name(coordinator["state"]);
  if (name == "STABLE") {
    state.membership = Membership::stable;
  } else if (name == "UNJOINED") {
    // The heartbeat thread leaves the group when the poll timer runs out.
    const Object timer = poll_timer_of(parts);
    state.membership =
        timer.number("currentTimeMs") >= timer.number("deadlineMs") ? Membership::left : Membership::joining;
  } else if (name.ends_with("REBALANCE")) {
    state.membership = Membership::joining;
  }
}

void add_new_membership(const Object& manager, ClientState& state) {
  const std::string name = constant_name(manager["state"]);
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  state.group = manager["groupId"].text();
  state.generation = static_cast<std::int32_t>(std::max<std::int64_t>(manager.number("memberEpoch").value_or(0), 0));
  state.protocol = RebalanceProtocol::consumer;
  if (name == "STABLE") state.membership = Membership::stable;
  if (is_one_of({"UNSUBSCRIBED", "JOINING", "RECONCILING", "ACKNOWLEDGING", "FENCED"}))
    state.membership = Membership::joining;
  if (is_one_of({"PREPARE_LEAVING", "LEAVING", "STALE", "FATAL"})) state.membership = Membership::left;
}

void add_membership(const Parts& parts, ClientState& state) {
  if (parts.coordinator) add_classic_membership(parts, state);
  if (parts.heartbeats) add_new_membership(parts.heartbeats["membershipManager"].snapshot(), state);
  const std::string type = constant_name(parts.subscriptions["subscriptionType"]);
  if (parts.subscriptions && type != "NONE" && type != "USER_ASSIGNED") return;
  state.membership = Membership::none;
  state.protocol.reset();
}

// Inside a poll, its timer is reset at each turn.
std::optional<WallTime> last_poll_of(const Parts& parts) {
  const auto ended = parts.poll_ends.number("lastRecordTime");
  const auto began = parts.poll_beginnings.number("lastRecordTime");
  return if_time(ended > began ? ended : std::max(began, poll_timer_of(parts).number("startMs")));
}

std::optional<WallTime> throttled_until(const Object& network) {
  std::optional<std::int64_t> latest;
  for (const MapEntry& node :
       entries_of(network["connectionStates"]["nodeState"], kMostBrokers).value_or(std::vector<MapEntry>{}))
    latest = std::max(latest, node.value.number("throttleUntilTimeMs"));
  return if_time(latest);
}

}  // namespace

std::optional<FetchSettings> fetch_settings_of(const Parts& parts) {
  const Object config = parts.fetcher.has("fetchConfig") ? parts.fetcher["fetchConfig"] : parts.fetcher;
  const auto max_wait = config.number("maxWaitMs");
  const auto min_bytes = config.number("minBytes");
  const std::string isolation = constant_name(config["isolationLevel"]);
  if (!max_wait || !min_bytes || isolation.empty()) return std::nullopt;
  return FetchSettings{milliseconds{static_cast<std::int32_t>(*max_wait)}, static_cast<std::int32_t>(*min_bytes),
                       isolation == "READ_COMMITTED"};
}

std::optional<Books> read_books(const Parts& parts, const std::optional<FetchSettings>& settings, Topics& topics) {
  Books books;
  ClientState& state = books.state;
  const auto client_id = (parts.network ? parts.network["clientId"] : value_for(parts.tags, "client-id")).text();
  if (!client_id) return std::nullopt;
  state.client_id = *client_id;
  if (parts.subscriptions) {
    auto partitions = read_assignment(parts.subscriptions, settings, epochs_of(parts.fetcher));
    if (!partitions) return std::nullopt;
    state.partitions = std::move(*partitions);
  }
  const Object fetch =
      (parts.fetcher.has("fetchBuffer") ? parts.fetcher["fetchBuffer"] : parts.fetcher)["nextInLineFetch"];
  const auto fetched =
      std::ranges::find(state.partitions, name_of(fetch["partition"]), &ClientState::Partition::partition);
  if (fetched != state.partitions.end() && fetched->position)
    fetched->batches = batches_up_to(fetch, *fetched->position);
  // After the positions: it is then never older than the poll that moved them.
  books.last_poll = last_poll_of(parts);
  books.throttled_until = throttled_until(parts.network);
  add_topics(parts.metadata, topics, state);
  add_membership(parts, state);
  if (settings) {
    state.max_wait = settings->max_wait;
    state.min_bytes = settings->min_bytes;
  }
  state.is_restoring = is_restore_consumer(state.client_id) &&
                       !std::ranges::all_of(state.partitions, &ClientState::Partition::is_paused);
  return books;
}

}  // namespace whylag::clients::java
