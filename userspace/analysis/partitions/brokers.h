#pragma once

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// Which of one process's peers are brokers, which of those it cannot reach, and what their metadata says of its topics.
class Brokers {
 public:
  // A partition that the client keeps asking about and cannot read.
  struct Unreachable {
    TopicPartition partition;
    std::string broker;  // empty if it has no leader
    Instant since;
  };

  void on_traffic(const std::string& broker);
  // Returns whether the peer is a broker: a client's own thread speaks to it, or in a process that `may_consume` there
  // are two connections to its port, as for a coordinator and for fetches.
  bool on_tls(const Target& peer, Role role, bool may_consume);
  // By the client's own account.
  void on_port(std::uint16_t port);
  void on_refused(Instant time, const std::string& peer);
  void on_described(Instant time, const TopicDescribed& topic);

  // `is_multiplexed`: no thread has waited on its socket alone, as one does for a database and no Kafka client does.
  [[nodiscard]] bool may_include(const std::string& tls_peer, bool is_multiplexed, bool is_wire_read) const;
  [[nodiscard]] bool has_tls_port(const std::string& peer) const;
  // The brokers that have been refusing connections, and since when.
  [[nodiscard]] std::map<std::string, Instant> refusing(Instant now) const;
  [[nodiscard]] std::vector<Unreachable> unreachable(const std::string& topic, Instant now) const;
  [[nodiscard]] std::int32_t partitions_of(const std::string& topic) const;  // zero if that is not known
  [[nodiscard]] std::map<std::string, std::string> topic_errors(Instant now) const;

 private:
  // The same thing again and again, with no long gap.
  struct Run : Interval {
    void extend(Instant now) { *this = {{now - end <= kLongestRetry ? begin : now, now}}; }
    [[nodiscard]] bool lasts(Instant now) const { return length() >= kBetweenFetches && now - end <= kLongestRetry; }
  };
  struct Topic {
    TopicDescribed described;
    Instant described_at;
    Run lacks_leader;
  };

  std::set<std::string> heard_;
  std::set<std::string> ports_;
  std::set<std::string> tls_ports_;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> last_sockets_by_port_;
  std::map<std::string, Run> refusals_;
  std::map<std::string, Topic> topics_;
};

}  // namespace whylag::analysis
