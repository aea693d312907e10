#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "whylag/kafka_facts.h"

namespace whylag::ledger {

struct Sighting {
  Offset offset = 0;
  Instant time;
};

// What the wire has shown of one partition.
struct PartitionLog {
  struct Batch {
    FetchedBatch content;
    Instant arrived;
  };

  // The batch that holds the offset, and the record itself, if they are still kept.
  [[nodiscard]] const Batch* batch_at(Offset offset) const;
  [[nodiscard]] const FetchedRecord* record_at(Offset offset) const;
  // Steps over the offsets that will never be handed over: markers, aborted records and compacted ones.
  [[nodiscard]] Offset next_deliverable(Offset offset) const;

  std::deque<Batch> batches;
  std::string client_id;
  std::optional<Offset> first_requested;
  std::optional<Sighting> requested;
  std::optional<Sighting> first_end;
  std::optional<Sighting> end;
  std::optional<Instant> records_arrived;
};

// The logs of one process. A fetch names no group, so its consumers share them.
class PartitionLogs {
 public:
  static constexpr std::size_t kMostPartitions = 10'000;
  static constexpr std::size_t kMostEntries = 200'000;  // batches and records

  void add(Instant time, const Fetching& fetching, const std::string& client_id);
  void add(Instant time, Fetched fetched);
  // Returns whether the name is news.
  bool add(const TopicNamed& topic);
  void release_before(const TopicPartition& partition, Offset offset);
  void restart() {
    for (auto& [key, log] : logs_) log.first_end = log.end;
  }

  // Puts the topic's name in place of its ID, if it is known.
  [[nodiscard]] TopicPartition named(TopicPartition partition) const;
  [[nodiscard]] bool has_id(const std::string& name) const { return names_with_ids_.contains(name); }
  [[nodiscard]] const PartitionLog* find(const TopicPartition& partition) const;
  [[nodiscard]] const std::map<TopicPartition, PartitionLog>& all() const { return logs_; }

 private:
  PartitionLog* open(const TopicPartition& partition);
  static std::size_t entries_of(const PartitionLog::Batch& batch) { return 1 + batch.content.records.size(); }

  std::map<TopicPartition, PartitionLog> logs_;
  std::map<std::string, std::string> names_;
  std::set<std::string> names_with_ids_;
  std::size_t entries_ = 0;
};

}  // namespace whylag::ledger
