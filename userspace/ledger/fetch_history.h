#pragma once

#include <map>

#include "ledger/surroundings.h"
#include "whylag/kafka_facts.h"

namespace whylag::ledger {

// What the rhythm of a process's fetches shows: why records came late, and which are fetched again and again.
class FetchHistory {
 public:
  explicit FetchHistory(const Settings& settings) : settings_(settings) {}

  // Sets the delay of fetched batches.
  void add(Instant time, KafkaFact& fact);
  void complete(ConsumerReport& report, const PartitionLogs& logs, Instant now) const;

 private:
  struct Rewinds {
    Offset offset = 0;
    std::uint64_t count = 0;
    Interval time;
  };
  struct Partition {
    Instant asked;
    Duration max_wait{};
    bool waits_for_bytes = false;
    std::optional<Sighting> end;
    Instant end_true_at;  // at the earliest: an answer may have been long on its way
    bool was_answered_late = false;
    std::optional<Offset> high_watermark;
    Instant held_back_since;
    Offset fetched_to = 0;
    Rewinds rewinds;
  };

  void on_fetching(Instant time, const Fetching& fetching);
  void on_fetched(Instant time, Fetched& fetched);
  [[nodiscard]] Delay explain(const Partition& partition, const FetchedBatch& batch, Instant arrived) const;

  const Settings& settings_;
  std::map<TopicPartition, Partition> partitions_;
  Instant throttled_until_ = Instant::min();
  Instant answered_at_;
  Instant may_hide_transaction_until_ = Instant::min();
};

}  // namespace whylag::ledger
