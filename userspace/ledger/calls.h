#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ledger/reasons.h"
#include "whylag/observations.h"

namespace whylag::ledger {

struct Exchange {
  Reason reason = Reason::unknown;
  Instant sent;
  Instant answered;
};

// The requests that one thread has sent during its present work.
class Calls {
 public:
  // Returns whether this begins a call, rather than adding to one that is unanswered.
  bool send(Instant time, const Target& peer, Reason reason);
  // Returns the call that this is a reply to, or more of a reply to.
  std::optional<Reason> receive(Instant time, const Target& peer, Reason reason);
  void close(std::uint64_t socket) { requests_.erase(socket); }
  // With no time of answer.
  [[nodiscard]] std::optional<Exchange> unanswered(std::uint64_t socket) const;
  void end_work();

  // Leaves out the sockets that are only ever written to, such as those for metrics and logs.
  [[nodiscard]] std::vector<Reason> awaited() const;
  [[nodiscard]] const std::optional<Exchange>& last_exchange() const { return last_exchange_; }

 private:
  struct Request {
    Reason reason = Reason::unknown;
    Instant sent;
    bool answered = false;
    bool expects_reply = false;
  };

  std::map<std::uint64_t, Request> requests_;  // by socket
  std::map<std::uint64_t, bool> has_replied_;  // for the sockets that have shown whether they do
  std::optional<Exchange> last_exchange_;
};

}  // namespace whylag::ledger
