#include "clients/go/library.h"

namespace whylag::clients::go {
namespace {

constexpr std::size_t kMostPartitions = 4096;

std::optional<std::string> topic_in(const Value& value) {
  constexpr std::size_t kLongestTopic = 249;
  auto topic = value.text();
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
  };
  const bool is_name =
      topic && !topic->empty() && topic->size() <= kLongestTopic && std::ranges::all_of(*topic, is_allowed);
  return is_name ? std::move(topic) : std::nullopt;
}

std::optional<TopicPartition> partition_in(const std::optional<std::string>& topic, const Value& partition) {
  const std::int64_t number = partition.number().value_or(-1);
  if (!topic || number < 0 || !std::in_range<std::int32_t>(number)) return std::nullopt;
  return TopicPartition{*topic, static_cast<std::int32_t>(number)};
}

}  // namespace

const Goroutine::Activation* activation_of(const Goroutine& goroutine, std::string_view package,
                                           std::string_view function) {
  const auto found = std::ranges::find_if(goroutine.activations, [&](const Goroutine::Activation& each) {
    const std::string_view name = each.site->function();
    return name.ends_with(function) && runtimes::go::is_named(name.substr(0, name.size() - function.size()), package);
  });
  return found == goroutine.activations.end() ? nullptr : &*found;
}

std::optional<Offset> offset_in(const Value& value) {
  const auto number = value.number();
  return number >= 0 ? number : std::nullopt;
}

std::optional<TopicPartition> partition_of(const Value& topic, const Value& partition) {
  return partition_in(topic_in(topic), partition);
}

std::optional<std::map<TopicPartition, Value>> by_partition(const Value& map) {
  const auto topics = map.entries();
  if (!topics) return std::nullopt;
  std::map<TopicPartition, Value> values;
  for (const auto& [name, inner] : *topics) {
    const auto topic = topic_in(name);
    const auto partitions = inner.entries();
    if (!partitions || values.size() > kMostPartitions) return std::nullopt;
    for (const auto& [number, value] : *partitions) {
      const auto partition = partition_in(topic, number);
      if (!partition) return std::nullopt;
      values[*partition] = value;
    }
  }
  return values;
}

std::optional<std::set<TopicPartition>> partitions_in(const Value& map) {
  const auto topics = map.entries();
  if (!topics) return std::nullopt;
  std::set<TopicPartition> partitions;
  for (const auto& [name, slice] : *topics) {
    const auto topic = topic_in(name);
    const auto numbers = slice.elements();
    if (!numbers || partitions.size() > kMostPartitions) return std::nullopt;
    for (const Value& number : *numbers) {
      const auto partition = partition_in(topic, number);
      if (!partition) return std::nullopt;
      partitions.insert(*partition);
    }
  }
  return partitions;
}

}  // namespace whylag::clients::go
