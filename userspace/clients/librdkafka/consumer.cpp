#include "clients/librdkafka/consumer.h"

#include <limits>

namespace whylag::clients::librdkafka {
namespace {

// In rd_kafka_t, from its pointers to its ID and its group's name.
constexpr std::size_t kTerminateAfterNames = 2;
constexpr std::size_t kTypeAfterNames = 10;
constexpr std::size_t kLastPollAfterNames = 13;
constexpr std::uint32_t kConsumer = 1;
// Later comes its pointer to its group's queue, and then that to its assignment.
constexpr std::size_t kWholeClientWords = 1024;

// In rd_kafka_cgrp_t, from its pointer to its queue.
constexpr std::size_t kStateBeforeQueue = 5;
constexpr std::size_t kJoinStateBeforeQueue = 3;
constexpr std::size_t kFlagsAfterQueue = 3;
constexpr std::uint32_t kTerminated = 1;
constexpr std::uint32_t kSteady = 8;
constexpr std::uint32_t kSubscribed = 0x10;
constexpr std::uint32_t kPollIntervalExceeded = 0x100;

std::array<std::uint64_t, 2> names_in(std::span<const std::uint64_t> group) { return {group[3], group[0]}; }

ClientState::Membership membership_by(std::uint32_t join_state, std::uint32_t flags) {
  using enum ClientState::Membership;
  if (join_state > kSteady) return unknown;
  if ((flags & kSubscribed) == 0) return none;
  if ((flags & kPollIntervalExceeded) != 0) return left;
  return join_state == kSteady ? stable : joining;
}

// In microseconds. During a poll it is the greatest number.
std::optional<Instant> last_poll_in(std::uint64_t word) {
  constexpr auto kLatest = static_cast<std::uint64_t>(std::numeric_limits<Duration::rep>::max() / 1000);
  if (word == 0 || word > kLatest) return std::nullopt;
  return Instant{std::chrono::microseconds{word}};
}

}  // namespace

Reading<ConsumerReader> ConsumerReader::open(const ClientMemory& memory, ClientHandle client) {
  const auto group = memory.group_of(client);
  if (!group) return tl::unexpected{Unread::closed};
  const auto address = static_cast<std::uint64_t>(client);
  const auto words = memory.words_at(address, kWholeClientWords);
  const auto head = memory.words_at(group->address, group->queue_word);
  if (head.size() < group->queue_word) return tl::unexpected{Unread::closed};
  const auto names = std::ranges::search(words, names_in(head)).begin();
  const auto queue = std::find(names, words.end(), group->queue);
  if (queue == words.end() || std::cmp_less(queue - names, kLastPollAfterNames) ||
      static_cast<std::uint32_t>(names[kTypeAfterNames]) != kConsumer)
    return tl::unexpected{Unread::unrecognised};
  ConsumerReader reader{memory, client, *group};
  reader.names_ = address + (names - words.begin()) * sizeof(std::uint64_t);
  reader.queue_ = address + (queue - words.begin()) * sizeof(std::uint64_t);
  return reader;
}

Reading<ClientState> ConsumerReader::read() {
  const auto assignment = memory_->words_at(queue_, 2);
  if (assignment.size() < 2 || assignment[0] != group_.queue) return tl::unexpected{Unread::closed};
  auto partitions = partitions_.read(assignment[1]);

  // Read last, so that they vouch for the partitions.
  const std::size_t queue = group_.queue_word;
  const auto group = memory_->words_at(group_.address, queue + kFlagsAfterQueue + 1);
  const auto client = memory_->words_at(names_, kLastPollAfterNames + 1);
  if (group.size() <= queue + kFlagsAfterQueue || client.size() <= kLastPollAfterNames ||
      group[queue] != group_.queue || !std::ranges::equal(names_in(group), first_of(client, 2)) ||
      static_cast<std::uint32_t>(client[kTerminateAfterNames]) != 0 ||
      static_cast<std::uint32_t>(group[queue - kStateBeforeQueue]) == kTerminated)
    return tl::unexpected{Unread::closed};
  // Another consumer may have been given the very same addresses.
  if (memory_->string_at(group[0]) != group_.name || memory_->string_at(client[0]) != group_.client_id)
    return tl::unexpected{Unread::closed};
  if (!partitions) return tl::unexpected{partitions.error()};
  return ClientState{.client = client_,
                     .group = group_.name,
                     .client_id = group_.client_id,
                     .membership = membership_by(static_cast<std::uint32_t>(group[queue - kJoinStateBeforeQueue]),
                                                 static_cast<std::uint32_t>(group[queue + kFlagsAfterQueue])),
                     .partitions = std::move(*partitions),
                     .last_poll = last_poll_in(client[kLastPollAfterNames])};
}

}  // namespace whylag::clients::librdkafka
