#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whylag/descriptor.h"
#include "whylag/events.h"

namespace whylag::clients {

// Reads a librdkafka client's group and topics from its process's memory: a consumer that is behind, or encrypted,
// may show neither on the wire. The structures are private and their layout moves between versions, so they are
// recognised by how they point at one another. Nothing is written.
class ClientMemory {
 public:
  ClientMemory() = default;
  explicit ClientMemory(Pid pid);
  // An address is an offset in the file.
  explicit ClientMemory(Descriptor file) : memory_(std::move(file)) {}

  struct Group {
    std::uint64_t address = 0;
    std::size_t queue_word = 0;  // which of its words points to its queue of records
    std::uint64_t queue = 0;
    std::string name;
    std::string client_id;
  };

  // The client whose main thread waits on this futex.
  [[nodiscard]] std::optional<ClientHandle> client_waiting_on(std::uint64_t futex) const;
  [[nodiscard]] ClientIdentified identify(ClientHandle client) const;
  [[nodiscard]] std::optional<Group> group_of(ClientHandle client) const;
  // Nothing unless a topic is at this address.
  [[nodiscard]] std::optional<std::string> name_of_topic(std::uint64_t address) const;
  // Fewer where the memory ends.
  [[nodiscard]] std::vector<std::uint64_t> words_at(std::uint64_t address, std::size_t count) const;
  [[nodiscard]] std::optional<std::string> string_at(std::uint64_t address) const;

 private:
  [[nodiscard]] std::optional<Group> group_at(std::uint64_t address, ClientHandle client) const;
  void read_topics(std::uint64_t address, ClientIdentified& client) const;

  Descriptor memory_;
};

// Where the threads that wait on a queue at this address have their futex.
AddressRange futexes_of_queue(std::uint64_t queue);
// Where a queue points to its first operation.
std::uint64_t head_of_queue(AddressRange futexes);
AddressRange futexes_before_head(std::uint64_t head);

}  // namespace whylag::clients
