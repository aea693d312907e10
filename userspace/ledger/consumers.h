#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "ledger/consumer.h"

namespace whylag::ledger {

// The consumers of one process, and which of them a group, a librdkafka client or a futex belongs to.
class Consumers {
 public:
  explicit Consumers(Surroundings& surroundings) : surroundings_(surroundings) {}

  void identify(const ClientIdentified& client);
  Consumer& of_group(const std::string& group);
  Consumer& of_client(ClientHandle client);
  // For a process that fetches, and has shown no group or client.
  void ensure_one();

  // Nothing for a client that has not polled and has no group, which may be a producer.
  Consumer* find(ClientHandle client);
  Consumer* find(const std::string& group);
  Consumer* polled_through(std::uint64_t futex);
  Consumer* only() { return consumers_.size() == 1 ? &consumers_.front() : nullptr; }

  std::list<Consumer>& all() { return consumers_; }
  [[nodiscard]] const std::list<Consumer>& all() const { return consumers_; }

 private:
  struct Client {
    Consumer* consumer = nullptr;
    ClientIdentified identity;
  };

  Consumer& find_or_add(const std::optional<std::string>& group);

  Surroundings& surroundings_;
  std::list<Consumer> consumers_;
  std::map<ClientHandle, Client> clients_;
  // Once one client's group has been read from memory, a client that shows none really has none.
  bool groups_are_readable_ = false;
};

}  // namespace whylag::ledger
