#pragma once

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// The members that one process has in a group, and whether each is doing its part.
class Members {
 public:
  // `is_polled`: a thread of the application's did the member's I/O, which it does only inside a poll.
  void on_heartbeat(Instant time, const KafkaFact& fact, const std::string& member, bool is_polled);
  void on_left(SocketId connection) { members_.erase(connection); }
  void on_fetch(Instant time, const KafkaFact& fact, Duration max_wait);
  void forget_silent(Instant now);

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] std::set<std::string> ids() const;

  // Those that heartbeat and have had no fetch out for `patience`: their client IDs, and whether each is polling.
  [[nodiscard]] std::vector<std::pair<std::string, bool>> not_fetching(Instant now, Duration patience) const;

 private:
  struct Member {
    std::string id;
    std::string client_id;
    Instant heard_at;
    Instant polled_at = Instant::min();
  };

  std::map<SocketId, Member> members_;   // by their connections to the coordinator
  std::map<SocketId, Member> fetchers_;  // heard until their last fetches are due
};

}  // namespace whylag::analysis
