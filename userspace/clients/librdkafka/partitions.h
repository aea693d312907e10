#pragma once

#include <map>

#include "clients/librdkafka/memory.h"
#include "whylag/result.h"

namespace whylag::clients::librdkafka {

// Why a reading gave nothing.
enum class Unread : std::uint8_t {
  changing,  // the next may succeed
  unrecognised,
  closed
};

template <typename Value>
using Reading = tl::expected<Value, Unread>;

// Reads the partitions in a consumer's assignment, from their rd_kafka_toppar_t.
class PartitionReader {
 public:
  PartitionReader(const ClientMemory& memory, std::uint64_t group) : memory_(&memory), group_(group) {}

  // Of an rd_kafka_topic_partition_list_t, in order.
  Reading<std::vector<ClientState::Partition>> read(std::uint64_t list);

  // In words from a partition's pointer to its queue of operations.
  struct Layout {
    std::size_t next_fetch = 0;
    std::size_t position = 0;
    std::size_t committed = 0;
    std::size_t group = 0;
    std::uint32_t fetching = 0;  // the state in which it has an offset to fetch from
  };

 private:
  using Words = std::vector<std::uint64_t>;
  struct Fields {
    std::uint64_t address = 0;
    Words words;
  };

  [[nodiscard]] std::optional<Words> entries_of(std::uint64_t list) const;
  std::optional<Fields> partition_behind(std::uint64_t link, std::int32_t number);
  std::int32_t size_of_topic(const Fields& partition, std::int32_t number);
  Reading<void> learn_layout(const Fields& partition);
  [[nodiscard]] bool read_offsets(const Words& words, ClientState::Partition& partition) const;

  const ClientMemory* memory_;
  std::uint64_t group_;
  // In this reading, by address.
  std::map<std::uint64_t, std::optional<std::string>> topics_;
  std::map<std::uint64_t, std::int32_t> topic_sizes_;
  std::optional<Layout> layout_;
  std::size_t operations_word_ = 0;
};

}  // namespace whylag::clients::librdkafka
