#pragma once

#include "analysis/consumers.h"
#include "analysis/tasks/task_table.h"

namespace whylag::analysis {

using Owners = std::vector<Consumer*>;

// What is known of a process as a period ends.
struct Observations {
  const Context& context;
  const Links& links;
  const CallTracker& calls;
  const TaskTable& tasks;
  Consumers& consumers;
};

// Whose each fetch connection, thread and call is, by the links that are known at the end of a period. No fetch names
// its group. What belongs to no consumer is background, and is never blamed.
class Ownership : public Observations {
 public:
  struct Thread {
    [[nodiscard]] bool is_of(const Consumer& consumer) const { return std::ranges::count(owners, &consumer) > 0; }

    const ThreadLinks* links = nullptr;
    Owners owners = {};
    bool is_task = false;  // it works for them, and for nothing else
  };
  struct CallOwners {
    Owners owners;
    bool is_sure = true;
  };

  Ownership(const Observations& observed, std::span<const JournalEntry> entries);

  // Each is null if it is not known.
  [[nodiscard]] Consumer* of_connection(SocketId socket) const;
  [[nodiscard]] const Thread* of_thread(Tid thread) const { return find_in(threads_, thread); }
  // It is no part of a Kafka client's own traffic, and its peer is expected to answer.
  [[nodiscard]] bool is_applications(const Call& call) const;
  [[nodiscard]] CallOwners of_call(const Call& call) const;
  [[nodiscard]] Consumer::Roles roles_of(const Consumer& consumer) const;

 private:
  [[nodiscard]] bool is_from_before(const Call& call) const;
  [[nodiscard]] bool is_timing_convincing(Reason name, const PeerLinks& peer) const;
  [[nodiscard]] CallOwners owners_by_timing(const Call& call, const Thread& thread, const PeerLinks& peer) const;
  void claim_partitions(const Event& event);
  void note_calls(std::span<const JournalEntry> entries);
  void place(SocketId socket, const FetchConnection& connection);
  void find_blocked_handler();
  [[nodiscard]] Thread owners_of(Tid tid, const ThreadLinks& thread) const;
  [[nodiscard]] bool may_be_to_broker(const Call& call) const;
  [[nodiscard]] Owners owners_by_caller(const Call& call) const;

  Owners all_;
  Owners unprompting_;  // whose records set off no calls
  std::map<SocketId, Consumer*> connections_;
  std::map<Tid, Thread> threads_;
  std::optional<Reason> hung_peer_;
  std::optional<Reason> peer_of_hung_worker_;
  bool are_records_accounted_for_ = false;  // so that a lone loop of long calls is not their work
};

}  // namespace whylag::analysis
