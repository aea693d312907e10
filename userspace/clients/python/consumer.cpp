#include "clients/python/consumer.h"

namespace whylag::clients::python {
namespace {

using runtimes::Address;
using runtimes::python::Objects;

constexpr std::size_t kMostPartitionsRead = 1024;
constexpr std::size_t kMostBrokersRead = 256;

std::optional<std::string> text_at(Objects& objects, Address object) {
  return objects.is_a(object, "str") ? std::optional{objects.text_of(object)} : std::nullopt;
}

bool is_true(Objects& objects, Address object) { return objects.number_of(object) == 1U; }

// kafka-python keeps a position in a tuple, with its leader's epoch.
std::optional<Offset> offset_at(Objects& objects, Address object) {
  const auto parts = objects.elements_of_tuple(object);
  const auto number = objects.number_of(parts.empty() ? object : parts.front());
  return number ? std::optional{static_cast<Offset>(*number)} : std::nullopt;
}

std::vector<std::uint16_t> ports_of_brokers(Objects& objects, Address client) {
  constexpr std::size_t kPortInTuple = 2;
  const Address manager = objects.attribute_of(client, "_manager");
  const Address cluster = objects.attribute_of(manager != 0 ? manager : client, "cluster");
  const auto brokers = objects.items_of(objects.attribute_of(cluster, "_brokers"));
  std::vector<std::uint16_t> ports;
  for (const auto& [node, broker] : first_of(brokers, kMostBrokersRead)) {
    const auto parts = objects.elements_of_tuple(broker);
    const auto port =
        objects.number_of(parts.size() > kPortInTuple ? parts[kPortInTuple] : objects.slot_of(broker, "port"));
    if (port && std::in_range<std::uint16_t>(*port) && std::ranges::count(ports, *port) == 0)
      ports.push_back(static_cast<std::uint16_t>(*port));
  }
  return ports;
}

std::optional<TopicPartition> partition_at(Objects& objects, Address key) {
  const auto parts = objects.elements_of_tuple(key);
  const auto topic = parts.size() == 2 ? text_at(objects, parts[0]) : std::nullopt;
  const auto number = topic ? objects.number_of(parts[1]) : std::nullopt;
  if (!number || topic->empty() || !std::in_range<std::int32_t>(*number)) return std::nullopt;
  return TopicPartition{*topic, static_cast<std::int32_t>(*number)};
}

}  // namespace

bool is_consumer(Objects& objects, Address object) {
  return std::ranges::any_of(objects.types_of(object),
                             [](const auto& type) { return type == "KafkaConsumer" || type == "AIOKafkaConsumer"; });
}

// aiokafka keeps each setting as an attribute, and kafka-python in a dict.
std::optional<ConsumerReader> ConsumerReader::open(Objects& objects, Address consumer) {
  ConsumerReader reader;
  reader.consumer_ = consumer;
  reader.is_asyncio_ = objects.is_a(consumer, "AIOKafkaConsumer");
  const auto parts = objects.attributes_of(consumer);
  const auto config = objects.items_of(objects.value_for(parts, "config"));
  const auto setting = [&](const std::string& name) {
    return reader.is_asyncio_ ? objects.value_for(parts, "_" + name) : objects.value_for(config, name);
  };
  reader.subscription_ = objects.value_for(parts, "_subscription");
  reader.fetcher_ = objects.value_for(parts, "_fetcher");
  reader.coordinator_ = objects.value_for(parts, "_coordinator");
  reader.reads_committed_ = text_at(objects, setting("isolation_level")) == "read_committed";
  const Address client = objects.value_for(parts, "_client");
  const auto max_wait = objects.number_of(setting("fetch_max_wait_ms"));
  const auto min_bytes = objects.number_of(setting("fetch_min_bytes"));
  const Address client_id = reader.is_asyncio_ ? objects.attribute_of(client, "_client_id") : setting("client_id");
  ClientState& settings = reader.settings_ = {ClientHandle{consumer}, text_at(objects, setting("group_id")),
                                              text_at(objects, client_id).value_or("")};
  settings.broker_ports = ports_of_brokers(objects, client);
  if (!objects.is_a(reader.subscription_, "SubscriptionState") || !objects.is_a(reader.fetcher_, "Fetcher") ||
      !max_wait || !min_bytes || settings.broker_ports.empty() || reader.is_closed(objects))
    return std::nullopt;
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int32_t>::max();
  settings.max_wait = std::chrono::milliseconds{std::min(*max_wait, kLargest)};
  settings.min_bytes = static_cast<std::int32_t>(std::min(*min_bytes, kLargest));
  return reader;
}

bool ConsumerReader::is_closed(Objects& objects) const {
  if (!is_consumer(objects, consumer_)) return true;
  const auto parts = objects.attributes_of(consumer_);
  return objects.value_for(parts, "_subscription") != subscription_ ||
         is_true(objects, objects.value_for(parts, "_closed"));
}

ConsumerReader::Assignment ConsumerReader::assignment(Objects& objects) const {
  if (!is_asyncio_) {
    const bool is_subscribed = objects.is_a(objects.attribute_of(subscription_, "subscription"), "set");
    return {objects.attribute_of(subscription_, "assignment"),
            is_subscribed && settings_.group &&
                text_at(objects, objects.attribute_of(coordinator_, "state")) != "<stable>"};
  }
  const Address subscription = objects.attribute_of(subscription_, "_subscription");
  return {objects.attribute_of(objects.attribute_of(subscription, "_assignment"), "_tp_state"),
          is_true(objects, objects.attribute_of(subscription, "_reassignment_in_progress"))};
}

// kafka-python has a session with each broker, and notes what an answer says only as it polls.
std::int32_t ConsumerReader::fetch_epoch(Objects& objects) {
  const auto parts = objects.attributes_of(fetcher_);
  const auto sessions = objects.items_of(objects.value_for(parts, "_session_handlers"));
  std::vector<std::uint64_t> epochs;
  for (const auto& [node, session] : first_of(sessions, kMostBrokersRead)) {
    const Address next = objects.attribute_of(session, "next_metadata");
    epochs.push_back(objects.number_of(objects.slot_of(next, "epoch")).value_or(0));
  }
  const Address unread = objects.value_for(parts, "_completed_fetches");
  if (epochs.empty() || !objects.is_a(unread, "collections.deque") ||
      objects.memory().at(unread + runtimes::python::kObjectsLength) != 0)
    return 0;
  if (epochs.size() != sessions_epochs_.size() || std::ranges::equal(epochs, sessions_epochs_, std::not_equal_to{})) {
    sessions_epochs_ = std::move(epochs);
    rounds_of_answers_ = rounds_of_answers_ % std::numeric_limits<std::int16_t>::max() + 1;
  }
  return rounds_of_answers_;
}

std::optional<ClientState> ConsumerReader::read(Objects& objects) {
  using Membership = ClientState::Membership;
  const auto [states, is_changing] = assignment(objects);
  const auto items = objects.items_of(states);
  if ((!is_changing && !objects.is_a(states, "dict")) || items.size() > kMostPartitionsRead) return std::nullopt;
  ClientState state = settings_;
  state.membership = !state.group ? Membership::none : is_changing ? Membership::joining : Membership::stable;
  const std::int32_t epoch = is_asyncio_ ? 0 : fetch_epoch(objects);
  for (const auto& [key, value] : items) {
    const auto partition = partition_at(objects, key);
    if (!partition || !objects.is_a(value, "TopicPartitionState")) return std::nullopt;
    const auto parts = objects.attributes_of(value);
    const auto part = [&](const std::string& name) { return objects.value_for(parts, name); };
    ClientState::Partition& read = state.partitions.emplace_back(ClientState::Partition{*partition});
    read.position = offset_at(objects, part("_position"));
    read.high_watermark = offset_at(objects, part("highwater"));
    read.end = !reads_committed_ ? read.high_watermark : is_asyncio_ ? offset_at(objects, part("lso")) : std::nullopt;
    read.is_paused = is_true(objects, part(is_asyncio_ ? "_paused" : "paused"));
    // aiokafka notes the time of each answer, in milliseconds.
    const std::uint64_t answered = is_asyncio_ ? objects.number_of(part("timestamp")).value_or(0) : 0;
    read.fetch_epoch =
        is_asyncio_ ? static_cast<std::int32_t>(answered % std::numeric_limits<std::int32_t>::max()) : epoch;
  }
  // An object that was freed meanwhile may have become anything.
  const auto is_same = [](const Objects::Item& one, const Objects::Item& other) {
    return one.key == other.key && one.value == other.value;
  };
  return std::ranges::equal(items, objects.items_of(states), is_same) ? std::optional{std::move(state)} : std::nullopt;
}

}  // namespace whylag::clients::python
