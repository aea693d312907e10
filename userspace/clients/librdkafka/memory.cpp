#include "clients/librdkafka/memory.h"

#include <fcntl.h>

#include <algorithm>
#include <span>

#include "arch.h"
#include "runtimes/native/procfs.h"

namespace whylag::clients {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);

// rd_kafka_t points to its queue of operations, and near its start to its group and its first topic.
constexpr std::size_t kClientOperationsWord = 1;
constexpr std::size_t kClientWordsSearched = 96;
// rd_kafka_q_t is a mutex, a condition variable, and soon after a pointer to its client.
constexpr std::uint64_t kQueueConditionBegin = 40;
constexpr std::uint64_t kQueueConditionEnd = WL_MUTEX_BYTES + 48;
constexpr std::size_t kQueueFirstOwnerWord = 16;
constexpr std::size_t kQueueWordsSearched = 24;
// rd_kafka_cgrp_t starts with four names. Its queue of records follows, and later a pointer to its client.
constexpr std::size_t kGroupNameWord = 0;
constexpr std::size_t kGroupMemberWord = 1;
constexpr std::size_t kGroupClientIdWord = 3;
constexpr std::size_t kGroupQueueWordsSearched = 16;
constexpr std::size_t kGroupWordsSearched = 256;
// rd_kafka_topic_t starts with a magic number and a link to the next. From 2.5 its ID follows its name.
constexpr std::uint32_t kTopicMagic = 0x544b5249;  // "IRKT"
constexpr std::size_t kTopicNextWord = 1;
constexpr std::size_t kTopicNameWord = 11;
constexpr std::size_t kTopicWords = 14;

constexpr std::size_t kMostTopics = 2000;
constexpr std::int32_t kLongestName = 1000;

bool may_be_pointer(std::uint64_t word) { return word % kWord == 0 && word >= 0x10000 && word >> 56U == 0; }

bool holds(std::span<const std::uint64_t> words, ClientHandle client) {
  return std::ranges::find(words, static_cast<std::uint64_t>(client)) != words.end();
}

TopicId topic_id_of(std::uint64_t high, std::uint64_t low) {
  TopicId id{};
  for (std::size_t i = 0; i < kWord; ++i) {
    id.at(i) = static_cast<std::uint8_t>(high >> (56 - 8 * i));
    id.at(kWord + i) = static_cast<std::uint8_t>(low >> (56 - 8 * i));
  }
  return id;
}

}  // namespace

AddressRange futexes_of_queue(std::uint64_t queue) {
  return {queue + kQueueConditionBegin, queue + kQueueConditionEnd};
}

// After the condition variable comes the queue that it is forwarded to, and then its list.
std::uint64_t head_of_queue(AddressRange futexes) { return futexes.end + kWord; }

AddressRange futexes_before_head(std::uint64_t head) { return futexes_of_queue(head - kWord - kQueueConditionEnd); }

ClientMemory::ClientMemory(Pid pid) : memory_(open(runtimes::proc_path(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC)) {}

std::vector<std::uint64_t> ClientMemory::words_at(std::uint64_t address, std::size_t count) const {
  if (!may_be_pointer(address)) return {};
  std::vector<std::uint64_t> words(count);
  const ssize_t bytes = pread(memory_.get(), words.data(), count * kWord, static_cast<off_t>(address));
  words.resize(static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)) / kWord);
  return words;
}

// A length and a pointer. The text follows in the same allocation, behind its length as the wire has it.
std::optional<std::string> ClientMemory::string_at(std::uint64_t address) const {
  const auto words = words_at(address, 2);
  if (words.size() < 2) return std::nullopt;
  const auto length = static_cast<std::int32_t>(words[0]);
  if (length <= 0) return length >= -1 ? std::optional{std::string{}} : std::nullopt;
  if (length > kLongestName || words[1] != address + 2 * kWord + sizeof(std::int16_t)) return std::nullopt;
  std::string text(static_cast<std::size_t>(length), '\0');
  const bool is_whole = pread(memory_.get(), text.data(), text.size(), static_cast<off_t>(words[1])) == length;
  return is_whole ? std::optional{text} : std::nullopt;
}

std::optional<ClientHandle> ClientMemory::client_waiting_on(std::uint64_t futex) const {
  for (const std::uint64_t candidate : words_at(futex / kWord * kWord, kQueueWordsSearched)) {
    const auto client = words_at(candidate, kClientOperationsWord + 1);
    if (client.size() <= kClientOperationsWord) continue;
    const AddressRange futexes = futexes_of_queue(client[kClientOperationsWord]);
    if (futex >= futexes.begin && futex < futexes.end) return ClientHandle{candidate};
  }
  return std::nullopt;
}

ClientIdentified ClientMemory::identify(ClientHandle client) const {
  ClientIdentified identified;
  identified.client = client;
  for (const std::uint64_t candidate : words_at(static_cast<std::uint64_t>(client), kClientWordsSearched)) {
    if (identified.topics.empty()) read_topics(candidate, identified);
    if (const auto group = group_at(candidate, client)) {
      identified.group = group->name;
      identified.client_id = group->client_id;
      identified.queues.push_back(futexes_of_queue(group->queue));
      break;
    }
  }
  return identified;
}

std::optional<ClientMemory::Group> ClientMemory::group_of(ClientHandle client) const {
  for (const std::uint64_t candidate : words_at(static_cast<std::uint64_t>(client), kClientWordsSearched)) {
    if (auto group = group_at(candidate, client)) return group;
  }
  return std::nullopt;
}

std::optional<ClientMemory::Group> ClientMemory::group_at(std::uint64_t address, ClientHandle client) const {
  const auto words = words_at(address, kGroupWordsSearched);
  if (words.size() < kGroupQueueWordsSearched || !holds(words, client)) return std::nullopt;
  const auto name = string_at(words[kGroupNameWord]);
  const auto client_id = string_at(words[kGroupClientIdWord]);
  if (!name || name->empty() || !client_id || !string_at(words[kGroupMemberWord])) return std::nullopt;

  for (std::size_t i = kGroupClientIdWord + 2; i < kGroupQueueWordsSearched; ++i) {
    const auto queue = words_at(words[i], kQueueWordsSearched);
    if (queue.size() == kQueueWordsSearched && holds(std::span{queue}.subspan(kQueueFirstOwnerWord), client))
      return Group{address, i, words[i], *name, *client_id};
  }
  return std::nullopt;
}

std::optional<std::string> ClientMemory::name_of_topic(std::uint64_t address) const {
  const auto words = words_at(address, kTopicWords);
  if (words.size() < kTopicWords || static_cast<std::uint32_t>(words[0]) != kTopicMagic) return std::nullopt;
  auto name = string_at(words[kTopicNameWord]);
  return name && !name->empty() ? std::move(name) : std::nullopt;
}

void ClientMemory::read_topics(std::uint64_t address, ClientIdentified& client) const {
  while (client.topics.size() < kMostTopics) {
    const auto words = words_at(address, kTopicWords);
    const auto name = name_of_topic(address);
    if (words.size() < kTopicWords || !name) return;
    // In an older version these words are something else, and match no ID on the wire.
    client.topics.emplace_back(topic_id_of(words[kTopicNameWord + 1], words[kTopicNameWord + 2]), *name);
    address = words[kTopicNextWord];
  }
}

}  // namespace whylag::clients
