#pragma once

#include <deque>

#include "analysis/context.h"

namespace whylag::analysis {

// A client that takes the partitions of a fetch one after another, commits each as it ends, and only then fetches
// again. Its commits show which partitions it has not begun.
class Rounds {
 public:
  struct Waiting {
    std::optional<PartitionOffset> at;  // nothing for those that have had their turn, and are not being fetched
    Instant since;
  };

  explicit Rounds(const Context& context) : context_(context) {}

  void on_fetched(Instant time, const TopicPartition& partition, const Fetched& fetched);
  void on_commit(Instant time, const Committed& committed);
  // Nothing unless the client has been seen to work in that way.
  [[nodiscard]] std::vector<Waiting> waiting() const;

 private:
  struct Turn {
    TopicPartition partition;
    Offset first = 0;
    Offset end = 0;
    Instant waits_since;
  };

  const Context& context_;
  std::deque<Turn> turns_;
  std::map<TopicPartition, Instant> committed_at_;
  Instant fetched_at_;
  bool has_had_several_ = false;  // partitions in this round
  int commits_in_order_ = 0;
};

}  // namespace whylag::analysis
