#pragma once

#include <list>

#include "analysis/consumer.h"

namespace whylag::analysis {

// The consumers of one process, and which of them a group, a client or a futex belongs to.
class Consumers {
 public:
  struct Client {
    Consumer* consumer = nullptr;
    ClientIdentified identity;
    std::optional<Instant> closed_at;
    bool is_hooked = false;
    std::set<Tid> pollers;  // in the present period
    Tid last_poller{};
    RecentShare moves;  // of its polls, those on another thread than the last
  };

  explicit Consumers(Context& context) : context_(context) {}

  void identify(const ClientIdentified& client);
  void on_state(const ClientState& state);
  Consumer& of_group(const std::string& group);
  // The thread has entered a poll of the client, or else shown in another way that it takes the client's records.
  void note_poller(ClientHandle client, Tid thread, bool is_entry, bool is_hook);
  void close(ClientHandle client, Instant time);
  // For a process that fetches, and has shown no group or client.
  void ensure_one();
  // Makes room in a process that keeps joining new groups.
  void forget_gone(Instant now);

  // Nothing for a client that has not polled and has no group, which may be a producer.
  Consumer* find(ClientHandle client) { return clients.contains(client) ? clients.at(client).consumer : nullptr; }
  Consumer* find(const std::optional<std::string>& group);
  [[nodiscard]] Consumer* of_state(const ClientState& state);
  // Of the client that names the task as its poller or as a partition's handler. Null if none does.
  [[nodiscard]] const ClientState* state_of(TaskId task) const;
  // Where a client gives each partition its own task.
  [[nodiscard]] std::set<TopicPartition> partitions_handled_by(TaskId task) const;
  Consumer* of_task(TaskId task);
  // A goroutine shows whose it is by the partitions that it takes records from.
  Consumer* of_goroutine(ClientHandle goroutine, const RecordTaken* taken);
  // The client on whose queue of records the futex is.
  [[nodiscard]] std::optional<ClientHandle> waited_on(std::uint64_t futex) const;
  Consumer* only() { return all.size() == 1 ? &all.front() : nullptr; }

  std::list<Consumer> all;
  std::map<ClientHandle, Client> clients;
  std::map<ClientHandle, ClientState> states;

 private:
  Consumer& find_or_add(const std::optional<std::string>& group);
  void forget(const Consumer& consumer);

  Context& context_;
  std::map<ClientHandle, Consumer*> goroutines_;
  // Once one client's group has been read from memory, a client that shows none really has none.
  bool groups_are_readable_ = false;
};

}  // namespace whylag::analysis
