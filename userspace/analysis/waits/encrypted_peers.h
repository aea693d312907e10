#pragma once

#include <map>
#include <set>
#include <string>

#include "whylag/events.h"

namespace whylag::analysis {

// Which of a process's TLS peers are brokers. Their traffic is never a handler's call.
class EncryptedPeers {
 public:
  void add(const Transfer& transfer, Role role);

  // `is_multiplexed`: no thread has waited on its socket alone, as one does for a database and no Kafka client does.
  [[nodiscard]] bool may_be_broker(const std::string& peer, bool is_multiplexed, bool is_wire_read) const;
  // A client's own thread speaks TLS.
  [[nodiscard]] bool has_broker() const { return !broker_ports_.empty(); }
  // A group's member has one connection for its coordinator and another for fetches.
  [[nodiscard]] bool has_two_connections_to_one_port() const { return has_two_connections_; }

 private:
  std::set<std::string> read_brokers_;
  std::set<std::string> broker_ports_;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> last_sockets_by_port_;
  bool has_two_connections_ = false;
};

}  // namespace whylag::analysis
