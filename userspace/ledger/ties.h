#pragma once

#include <map>
#include <vector>

#include "ledger/consumers.h"
#include "ledger/recorder.h"

namespace whylag::ledger {

using Owners = std::vector<Consumer*>;

// Whose a fetch connection, a thread or a call is, by what has been recorded so far. No fetch names its group.
class Ties {
 public:
  Ties(const Recorder& recorder, Consumers& consumers, const PartitionLogs& logs);

  // Null if it is not clear.
  [[nodiscard]] Consumer* of_fetches(SocketId socket) const;
  // Empty for a thread that takes no part in consuming.
  const Owners& of_thread(Tid thread);
  Owners of_call(Tid thread, std::uint64_t caller);

 private:
  void add_readers(const ThreadTraits& thread, Owners& owners) const;
  [[nodiscard]] Owners provokers_of(const Caller& caller) const;

  const Recorder& recorder_;
  Owners all_;
  std::map<SocketId, Consumer*> fetches_;
  std::map<Tid, Owners> threads_;
  std::set<const Consumer*> provokers_;
};

}  // namespace whylag::ledger
