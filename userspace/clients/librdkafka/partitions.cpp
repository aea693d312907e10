#include "clients/librdkafka/partitions.h"

namespace whylag::clients::librdkafka {
namespace {

// rd_kafka_topic_partition_t is public. Its last word leads to the partition: from 2.1, by way of another pointer.
constexpr std::size_t kEntryWords = 8;
constexpr std::size_t kEntryNumberWord = 1;
constexpr std::size_t kEntryLinkWord = 7;
constexpr std::uint32_t kMostPartitions = 10'000;

// rd_kafka_toppar_t starts with six links, its topic and its number.
constexpr std::size_t kPartitionTopicWord = 12;
constexpr std::size_t kPartitionNumberWord = 13;
constexpr std::size_t kPartitionWords = 104;
constexpr std::size_t kTopicWords = 24;
// Its queue of operations points back to it.
constexpr std::size_t kQueueWords = 22;
constexpr std::size_t kFetchStateAfterOperations = 10;

// The versions differ in how far apart the queue and the group are.
constexpr std::array<PartitionReader::Layout, 4> kLayouts{{
    {14, 16, 19, 32, 5},  // 1.9 and 2.0
    {15, 19, 25, 41, 6},  // 2.1.0
    {15, 21, 27, 43, 6},  // 2.1.1
    {15, 21, 29, 45, 6},  // from 2.2
}};
constexpr std::size_t kEndBeforeGroup = 7;
constexpr std::size_t kHighWatermarkBeforeGroup = 6;
constexpr std::size_t kErrorBeforeGroup = 1;
constexpr std::size_t kFlagsAfterGroup = 4;

constexpr std::uint32_t kPausedByApplication = 0x10;
constexpr std::uint32_t kAssigned = 0x2000;
// The only error that it remembers.
constexpr std::uint32_t kTopicAuthorizationFailed = 29;

// Negative ones stand for "none", "the end" and the like.
std::optional<Offset> offset_in(std::uint64_t word) {
  return std::in_range<Offset>(word) ? std::optional{static_cast<Offset>(word)} : std::nullopt;
}

}  // namespace

Reading<std::vector<ClientState::Partition>> PartitionReader::read(std::uint64_t list) {
  const auto entries = entries_of(list);
  if (!entries) return tl::unexpected{Unread::changing};
  topics_.clear();
  topic_sizes_.clear();
  std::vector<ClientState::Partition> partitions;
  for (std::size_t at = 0; at < entries->size(); at += kEntryWords) {
    const auto number = static_cast<std::int32_t>((*entries)[at + kEntryNumberWord]);
    const auto fields = partition_behind((*entries)[at + kEntryLinkWord], number);
    if (!fields) return tl::unexpected{Unread::changing};
    if (!layout_) {
      if (const auto learnt = learn_layout(*fields); !learnt) return tl::unexpected{learnt.error()};
      if (layout_ && at != 0) return read(list);
    }
    partitions.push_back({.partition = {*topics_.at(fields->words[kPartitionTopicWord]), number},
                          .partitions_of_topic = size_of_topic(*fields, number)});
    if (layout_ && !read_offsets(fields->words, partitions.back())) return tl::unexpected{Unread::changing};
  }
  // The list keeps its partitions from being freed. One shows twice while the list is being sorted.
  std::ranges::sort(partitions, {}, &ClientState::Partition::partition);
  const bool has_twins =
      std::ranges::adjacent_find(partitions, {}, &ClientState::Partition::partition) != partitions.end();
  if (has_twins || entries_of(list) != entries) return tl::unexpected{Unread::changing};
  return partitions;
}

// A count and a capacity, and a pointer.
std::optional<PartitionReader::Words> PartitionReader::entries_of(std::uint64_t list) const {
  const Words head = memory_->words_at(list, 2);
  if (head.size() < 2) return std::nullopt;
  const auto count = static_cast<std::uint32_t>(head[0]);
  if (count > kMostPartitions || count > head[0] >> 32U) return std::nullopt;
  Words entries = memory_->words_at(head[1], count * kEntryWords);
  return entries.size() == count * kEntryWords ? std::optional{std::move(entries)} : std::nullopt;
}

std::optional<PartitionReader::Fields> PartitionReader::partition_behind(std::uint64_t link, std::int32_t number) {
  std::uint64_t address = link;
  if (!layout_ || layout_->group != kLayouts.front().group) {
    // Where the link is the partition itself, its first word is a link that nothing uses.
    const Words first = memory_->words_at(link, 1);
    if (!first.empty() && first[0] != 0) address = first[0];
  }
  Words words = memory_->words_at(address, kPartitionWords);
  if (words.size() < kPartitionWords || number < 0 || static_cast<std::int32_t>(words[kPartitionNumberWord]) != number)
    return std::nullopt;
  const auto [topic, is_new] = topics_.try_emplace(words[kPartitionTopicWord]);
  if (is_new) topic->second = memory_->name_of_topic(topic->first);
  return topic->second ? std::optional{Fields{address, std::move(words)}} : std::nullopt;
}

// A topic has an array of its partitions, and then their count.
std::int32_t PartitionReader::size_of_topic(const Fields& partition, std::int32_t number) {
  const auto [size, is_new] = topic_sizes_.try_emplace(partition.words[kPartitionTopicWord]);
  const Words topic = is_new ? memory_->words_at(size->first, kTopicWords) : Words{};
  for (std::size_t at = 1; at < topic.size() && size->second == 0; ++at) {
    const auto count = static_cast<std::int32_t>(topic[at]);
    if (count > number && std::cmp_less_equal(count, kMostPartitions) && topic[at - 1] != 0 &&
        memory_->words_at(topic[at - 1] + number * sizeof(std::uint64_t), 1) == Words{partition.address})
      size->second = count;
  }
  return size->second;
}

// A partition points to its group only once it has been started.
Reading<void> PartitionReader::learn_layout(const Fields& partition) {
  const Words& words = partition.words;
  const auto group = static_cast<std::size_t>(std::ranges::find(words, group_) - words.begin());
  if (group == words.size()) return {};
  for (const Layout& layout : kLayouts) {
    if (group < layout.group + kPartitionNumberWord || group + kFlagsAfterGroup >= words.size()) continue;
    const Words queue = memory_->words_at(words[group - layout.group], kQueueWords);
    if (std::ranges::count(queue, partition.address) != 1) continue;
    layout_ = layout;
    operations_word_ = group - layout.group;
    return {};
  }
  return tl::unexpected{Unread::unrecognised};
}

bool PartitionReader::read_offsets(const Words& words, ClientState::Partition& partition) const {
  const auto fields = std::span{words}.subspan(operations_word_);
  const std::size_t group = layout_->group;
  const auto flags = static_cast<std::uint32_t>(fields[group + kFlagsAfterGroup]);
  if ((flags & kAssigned) == 0 || (fields[group] != group_ && fields[group] != 0)) return false;
  partition.is_paused = (flags & kPausedByApplication) != 0;
  // Until it is started, its offsets are those of an earlier assignment.
  if (fields[group] == 0) return true;
  partition.position = offset_in(fields[layout_->position]);
  // It has no position until it has given a record, and then the first will be from where its fetches began.
  if (!partition.position && fields[kFetchStateAfterOperations] >> 32U == layout_->fetching)
    partition.position = offset_in(fields[layout_->next_fetch]);
  partition.committed = offset_in(fields[layout_->committed]);
  partition.end = offset_in(fields[group - kEndBeforeGroup]);
  partition.high_watermark = offset_in(fields[group - kHighWatermarkBeforeGroup]);
  if (static_cast<std::uint32_t>(fields[group - kErrorBeforeGroup]) == kTopicAuthorizationFailed)
    partition.error = "TOPIC_AUTHORIZATION_FAILED";
  return true;
}

}  // namespace whylag::clients::librdkafka
