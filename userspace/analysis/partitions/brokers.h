#pragma once

#include <map>
#include <optional>
#include <set>

#include "whylag/events.h"

namespace whylag::analysis {

inline constexpr std::size_t kMostPartitions = 10'000;

// Which brokers one process cannot reach, and what their metadata says of its topics.
class Brokers {
 public:
  // A partition that the client keeps asking about and cannot read.
  struct Unreachable {
    TopicPartition partition;
    std::string broker;  // empty if it has no leader
    Instant since;
  };

  void on_traffic(const std::string& broker);
  void on_refused(Instant time, const std::string& peer);
  void on_described(Instant time, const TopicDescribed& topic);

  // The brokers that have been refusing connections, and since when.
  [[nodiscard]] std::map<std::string, Instant> refusing(Instant now) const;
  [[nodiscard]] std::vector<Unreachable> unreachable(const std::string& topic, Instant now) const;
  [[nodiscard]] std::map<std::string, std::string> topic_errors(Instant now) const;

 private:
  // The same thing again and again, with no long gap.
  struct Run {
    void extend(Instant now);
    [[nodiscard]] bool lasts(Instant now) const;

    std::optional<Interval> time;
  };
  struct Topic {
    TopicDescribed described;
    Instant described_at;
    Run lacks_leader;
  };

  std::set<std::string> ports_;
  std::string last_heard_;
  std::map<std::string, Run> refusals_;
  std::map<std::string, Topic> topics_;
};

}  // namespace whylag::analysis
