#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>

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
    // Of the answer for this partition that it came in: its place among all, and its first record.
    std::uint64_t answer = 0;
    Offset answer_begins = 0;
    bool is_dense = false;  // not opened, and with a record at every offset
  };

  // The batch that holds the offset, and the record itself, if they are still kept.
  [[nodiscard]] const Batch* batch_at(Offset offset) const;
  [[nodiscard]] const FetchedRecord* record_at(Offset offset) const;
  // In a batch that was not opened, an estimate.
  [[nodiscard]] std::optional<WallTime> timestamp_at(Offset offset) const;
  // Steps over the offsets that will never be handed over: markers, aborted records and compacted ones.
  [[nodiscard]] Offset next_deliverable(Offset offset) const;

  std::deque<Batch> batches;
  std::string client_id;
  std::optional<Offset> first_requested;
  std::optional<Sighting> requested;
  std::optional<Sighting> first_end;  // of those that rates are measured from
  std::optional<Sighting> next_first_end;
  std::optional<Sighting> end;
  std::optional<Instant> records_arrived;
  Offset fetched_to = 0;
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
  void shift_rates() {
    for (auto& [key, log] : logs_) {
      if (const auto next = std::exchange(log.next_first_end, log.end)) log.first_end = next;
    }
  }

  // Puts the topic's name in place of its ID, if it is known.
  [[nodiscard]] TopicPartition named(TopicPartition partition) const;
  [[nodiscard]] bool has_id(const std::string& name) const { return names_with_ids_.contains(name); }
  [[nodiscard]] const PartitionLog* find(const TopicPartition& partition) const;
  [[nodiscard]] std::size_t size() const { return entries_; }
  [[nodiscard]] const std::map<std::string, std::string>& names() const { return names_; }
  [[nodiscard]] const std::map<TopicPartition, PartitionLog>& all() const { return logs_; }

 private:
  PartitionLog* open(const TopicPartition& partition);
  static std::size_t entries_of(const PartitionLog::Batch& batch) { return 1 + batch.content.records.size(); }

  std::map<TopicPartition, PartitionLog> logs_;
  std::map<std::string, std::string> names_;
  std::set<std::string> names_with_ids_;
  std::size_t entries_ = 0;
  std::uint64_t answers_ = 0;
};

}  // namespace whylag::ledger
