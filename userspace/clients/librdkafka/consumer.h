#pragma once

#include "clients/librdkafka/partitions.h"

namespace whylag::clients::librdkafka {

// Reads the state of one consumer that has a group, whether it subscribes or assigns.
class ConsumerReader {
 public:
  static Reading<ConsumerReader> open(const ClientMemory& memory, ClientHandle client);

  // Its `last_poll` is by the process's own monotonic clock.
  Reading<ClientState> read();

 private:
  ConsumerReader(const ClientMemory& memory, ClientHandle client, ClientMemory::Group group)
      : memory_(&memory), client_(client), group_(std::move(group)), partitions_(memory, group_.address) {}

  const ClientMemory* memory_;
  ClientHandle client_;
  ClientMemory::Group group_;
  PartitionReader partitions_;
  // Addresses in the client.
  std::uint64_t names_ = 0;
  std::uint64_t queue_ = 0;
};

}  // namespace whylag::clients::librdkafka
