#include "clients/java/parts.h"

#include <map>

namespace whylag::clients::java {
namespace {

using runtimes::hotspot::entries_of;
using runtimes::hotspot::MapEntry;
using runtimes::hotspot::unwrapped;
using runtimes::hotspot::value_for;

constexpr std::size_t kMostBeans = 8192;
constexpr std::size_t kMostConnections = 512;
constexpr std::uint32_t kMostRequestsInFlight = 256;
// From a metric through its lambda and that one's owner; from a future through its queue and a listener.
constexpr int kStepsToCaptured = 4;

Object captured_by(const Object& root, std::string_view end_of_name) {
  const auto found =
      nearest(root, kStepsToCaptured, [&](const Object& each) { return static_cast<bool>(each.as(end_of_name)); });
  return found.empty() ? Object{} : found.front().object;
}

void add_metrics(Parts& parts, const Object& metrics) {
  parts.metrics = metrics;
  parts.poll_beginnings = value_for(metrics["sensors"], "time-between-poll");
  parts.poll_ends = value_for(metrics["sensors"], "poll-idle-ratio-avg");
}

Parts parts_from_coordinator(const Object& coordinator) {
  Parts parts{.subscriptions = coordinator["subscriptions"],
              .metadata = coordinator["metadata"],
              .network = coordinator["client"]["client"],
              .coordinator = coordinator};
  add_metrics(parts, parts.network["selector"]["sensors"]["metrics"]);
  return parts;
}

Object coordinator_of(const Object& thread) {
  const Object coordinator = thread.as("AbstractCoordinator$HeartbeatThread")["this$0"];
  // Kafka Connect's workers have a coordinator of another kind.
  return coordinator.as("internals/ConsumerCoordinator");
}

// A share consumer has such a thread too, and no such manager.
Object fetch_manager_of(const Object& thread) {
  return thread.as("internals/ConsumerNetworkThread")["requestManagers"]["fetchRequestManager"];
}

}  // namespace

bool is_clients_thread(const Object& thread) { return coordinator_of(thread) || fetch_manager_of(thread); }

Parts parts_from_thread(const Object& thread) {
  if (const Object coordinator = coordinator_of(thread)) return parts_from_coordinator(coordinator);
  const Object fetcher = fetch_manager_of(thread);
  if (!fetcher) return {};
  Parts parts{.subscriptions = fetcher["subscriptions"],
              .metadata = fetcher["metadata"],
              .fetcher = fetcher,
              .network = thread["networkClientDelegate"]["client"]};
  add_metrics(parts, parts.network["selector"]["sensors"]["metrics"]);
  for (const char* name :
       {"consumerHeartbeatRequestManager", "streamsGroupHeartbeatRequestManager", "heartbeatRequestManager"}) {
    if (!parts.heartbeats) parts.heartbeats = unwrapped(thread["requestManagers"][name]);
  }
  return parts;
}

Object consumer_beans(const Object& management_factory) {
  return value_for(management_factory["platformMBeanServer"]["mbsInterceptor"]["repository"]["domainTb"],
                   "kafka.consumer");
}

// A key's properties are in the order of their names: client-id, partition, topic, type.
std::optional<std::vector<Beans>> beans_by_consumer(const Object& all_beans) {
  const auto entries = entries_of(all_beans, kMostBeans);
  if (!entries) return std::nullopt;
  std::map<std::string, Beans> by_client;
  for (const MapEntry& entry : *entries) {
    const std::string key = entry.key.text().value_or("");
    const std::size_t partition = key.rfind(",partition=");
    Beans& beans = by_client[key.substr(0, std::min(partition, key.rfind(",type=")))];
    if (key.ends_with(",type=consumer-metrics")) beans.consumer = key;
    if (key.ends_with(",type=consumer-coordinator-metrics")) beans.coordinator = key;
    if (partition != std::string::npos && value_for(entry.value["object"]["metrics"], "preferred-read-replica"))
      beans.partition = key;
  }
  std::vector<Beans> all;
  for (auto& [client, beans] : by_client) {
    if (!beans.consumer.empty()) all.push_back(std::move(beans));
  }
  return all;
}

Parts parts_from_beans(const Object& all_beans, const Beans& beans) {
  const auto metric = [&](const std::string& bean, std::string_view name) {
    return value_for(value_for(all_beans, bean)["object"]["metrics"], name);
  };
  const auto captured = [](const Object& metric, std::string_view type) {
    return captured_by(metric["metricValueProvider"], type);
  };
  const Object connections = metric(beans.consumer, "connection-count");
  Parts parts = parts_from_coordinator(
      captured(metric(beans.coordinator, "last-heartbeat-seconds-ago"), "internals/ConsumerCoordinator"));
  if (!parts.subscriptions)
    parts.subscriptions = captured(metric(beans.partition, "preferred-read-replica"), "internals/SubscriptionState");
  // Consumers that share a client ID take each other's MBeans.
  const Object metrics = captured(connections, "Selector$SelectorMetrics")["metrics"];
  if (parts.metrics && parts.metrics != metrics) return {};
  add_metrics(parts, metrics);
  parts.tags = connections["metricName"]["tags"];
  return parts;
}

Object as_consumer(const Object& object) {
  const Object consumer = object.as("consumer/KafkaConsumer");
  return consumer.has("delegate") ? consumer["delegate"] : consumer;
}

Object fetcher_of_fetch_in_flight(const Parts& parts) {
  const auto by_node = entries_of(parts.network["inFlightRequests"]["requests"], kMostConnections);
  for (const MapEntry& node : by_node.value_or(std::vector<MapEntry>{})) {
    for (const Object& request : node.value["elements"].elements(0, kMostRequestsInFlight)) {
      if (!request["request"].as("requests/FetchRequest")) continue;
      if (Object fetcher = captured_by(request["callback"]["future"]["listeners"], "internals/Fetcher")) return fetcher;
    }
  }
  return {};
}

void add_fetcher(Parts& parts, const Object& fetcher) {
  if (!fetcher.as("internals/Fetcher") || !parts.subscriptions || fetcher["subscriptions"] != parts.subscriptions)
    return;
  parts.fetcher = fetcher;
  if (!parts.metadata) parts.metadata = fetcher["metadata"];
  if (!parts.network) parts.network = fetcher["client"]["client"];
}

Object thread_inside(const Parts& parts) {
  const Object buffer = parts.fetcher["fetchBuffer"];
  const Object waiter =
      buffer[buffer.has("notEmptyCondition") ? "notEmptyCondition" : "blockingCondition"]["firstWaiter"];
  if (waiter) return waiter[waiter.has("waiter") ? "waiter" : "thread"];
  const Object owner =
      (parts.coordinator ? parts.coordinator : parts.fetcher)["client"]["lock"]["sync"]["exclusiveOwnerThread"];
  return owner.as("AbstractCoordinator$HeartbeatThread") ? Object{} : owner;
}

std::vector<int> descriptors_of(const Parts& parts) {
  std::vector<int> descriptors;
  for (const MapEntry& channel :
       entries_of(parts.network["selector"]["channels"], kMostConnections).value_or(std::vector<MapEntry>{})) {
    if (const auto descriptor = channel.value["transportLayer"]["socketChannel"].number("fdVal"))
      descriptors.push_back(static_cast<int>(*descriptor));
  }
  return descriptors;
}

}  // namespace whylag::clients::java
