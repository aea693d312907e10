#pragma once

#include <list>

#include "analysis/consumer.h"

namespace whylag::analysis {

// The consumers of one process, and which of them a group, a client or a futex belongs to.
class Consumers {
 public:
  struct Client {
    [[nodiscard]] bool is_closed_by(Instant time) const { return closed_at && *closed_at <= time; }

    Consumer* consumer = nullptr;
    ClientIdentified identity;
    std::optional<Instant> closed_at;
    bool is_polled = false;
    Tid last_poller{};
    RecentShare moves;  // of its polls, those on another thread than the last
  };

  explicit Consumers(Context& context) : context_(context) {}

  void identify(const ClientIdentified& client);
  Consumer& of_group(const std::string& group);
  Consumer& of_client(ClientHandle client);
  void note_poll(ClientHandle client, Tid thread);
  void close(ClientHandle client, Instant time);
  // For a process that fetches, and has shown no group or client.
  void ensure_one();

  // Nothing for a client that has not polled and has no group, which may be a producer.
  Consumer* find(ClientHandle client);
  Consumer* find(const std::string& group);
  // The client on whose queue of records the futex is.
  [[nodiscard]] std::optional<ClientHandle> waited_on(std::uint64_t futex) const;
  Consumer* only() { return consumers_.size() == 1 ? &consumers_.front() : nullptr; }
  std::list<Consumer>& all() { return consumers_; }
  [[nodiscard]] const std::list<Consumer>& all() const { return consumers_; }
  [[nodiscard]] const std::map<ClientHandle, Client>& clients() const { return clients_; }

 private:
  Consumer& find_or_add(const std::optional<std::string>& group);

  Context& context_;
  std::list<Consumer> consumers_;
  std::map<ClientHandle, Client> clients_;
  // Once one client's group has been read from memory, a client that shows none really has none.
  bool groups_are_readable_ = false;
};

}  // namespace whylag::analysis
