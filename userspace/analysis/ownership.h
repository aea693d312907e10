#pragma once

#include "analysis/consumers.h"
#include "analysis/waits/encrypted_peers.h"

namespace whylag::analysis {

using Owners = std::vector<Consumer*>;

// Whose each fetch connection, thread and call is, by the links that are known at the end of a period. No fetch names
// its group. What belongs to no consumer is background, and is never blamed.
class Ownership {
 public:
  // The consumers that each thread has been seen to poll for in the period, by a hook or on a client's queue.
  using Pollers = std::map<Tid, Owners>;

  Ownership(const Context& context, const Links& links, const CallTracker& calls, const EncryptedPeers& encrypted,
            Consumers& consumers, const Pollers& pollers);

  // Null if it is not clear.
  [[nodiscard]] Consumer* of_connection(SocketId socket) const;

  struct ThreadOwners {
    Owners owners;
    bool is_task = false;  // it works for them, and for nothing else
    const ThreadLinks* links = nullptr;
  };
  [[nodiscard]] const ThreadOwners& of_thread(Tid thread) const;

  struct CallOwners {
    enum class Certainty : std::uint8_t { doubtful, sure };

    Owners owners;
    Certainty certainty = Certainty::sure;
  };
  [[nodiscard]] CallOwners of_call(const Call& call) const;
  // A thread that makes a consumer's calls works for it too.
  void note_caller(const Call& call);
  [[nodiscard]] bool is_poller_followed(const Consumer& consumer) const;
  [[nodiscard]] const std::map<Tid, ThreadOwners>& threads() const { return threads_; }

 private:
  void find_blocked_handler();
  void place_connections(Consumers& consumers);
  [[nodiscard]] ThreadOwners owners_of(Tid tid, const ThreadLinks& thread, const Pollers& pollers) const;
  [[nodiscard]] bool may_be_to_broker(const Call& call) const;
  [[nodiscard]] Owners owners_by_caller(const Call& call) const;

  const Context& context_;
  const Links& links_;
  const CallTracker& calls_;
  const EncryptedPeers& encrypted_;
  Owners all_;
  Owners unprompting_;  // whose records set off no calls
  std::map<SocketId, Consumer*> connections_;
  std::map<Tid, ThreadOwners> threads_;
};

}  // namespace whylag::analysis
