#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ledger/surroundings.h"
#include "ledger/work.h"

namespace whylag::ledger {

struct Standing {
  std::vector<PartitionLag> partitions;
  std::optional<Rates> rates;
  // Since when work has waited with no partition advancing, and the oldest such work.
  std::optional<Instant> stalled_since;
  std::optional<PartitionOffset> stalled_at;
};

// How far one consumer has got in each partition.
class Progress {
 public:
  explicit Progress(const Surroundings& surroundings) : surroundings_(surroundings) {}

  void finish(const Record& record, const Work& work, std::optional<Instant> last_rebalance);
  void commit(Instant time, const PartitionOffset& committed);
  // For a commit that was read from outside, and may be older than one seen since.
  void commit_at_least(const PartitionOffset& committed);
  // Returns whether the assignment lacks a partition that the consumer had.
  bool assign(Instant time, const Assigned& assigned);
  // Ties a partition to this consumer, though no record of it has been handled.
  void adopt(const TopicPartition& partition) { open(partition); }
  void rename(const TopicNamed& topic);
  void shift_rates() {
    for (auto& [key, partition] : partitions_) {
      if (partition.next_first_taken) partition.first_taken = partition.next_first_taken;
      partition.next_first_taken = partition.last_taken;
    }
  }
  void note_advance(Instant time) { advanced_at_ = std::max(advanced_at_, time); }
  // A poll that began at this time had to wait, so all that had been fetched by then was dealt with.
  void found_empty(Instant time) { empty_at_ = std::max(time, empty_at_.value_or(time)); }

  // From the last record of the partition taken before a rebalance to the first one after it, which may be the one
  // being taken now.
  [[nodiscard]] Interval break_across(const TopicPartition& partition, Instant rebalance_end, Instant now) const;
  [[nodiscard]] std::optional<Instant> last_taken(const TopicPartition& partition) const;
  // The offset after the last that was taken.
  [[nodiscard]] std::optional<Offset> next_of(const TopicPartition& partition) const;
  [[nodiscard]] std::optional<Tid> handler_of(const TopicPartition& partition) const;
  [[nodiscard]] const std::optional<std::set<TopicPartition>>& assignment() const { return assignment_; }
  [[nodiscard]] std::vector<TopicPartition> partitions() const;
  [[nodiscard]] bool has_empty_assignment() const { return assignment_ && assignment_->empty(); }
  [[nodiscard]] bool knows(const TopicPartition& partition) const { return partitions_.contains(partition); }

  // `also_fetched` are partitions that only elimination ties to this consumer.
  [[nodiscard]] Standing standing(Instant now, std::span<const Work* const> in_hand,
                                  std::span<const TopicPartition> also_fetched,
                                  std::optional<Instant> last_rebalance) const;

 private:
  struct Partition {
    std::optional<Sighting> first_taken;
    std::optional<Sighting> next_first_taken;
    std::optional<Sighting> last_taken;
    Interval last_break;
    Tid handler{};
    std::optional<Offset> committed;
    std::optional<Instant> gained;
  };

  Partition* open(const TopicPartition& partition);
  [[nodiscard]] std::optional<Offset> position_of(const Partition& partition, const PartitionLog* log,
                                                  Instant now) const;
  [[nodiscard]] PartitionLag lag_of(const TopicPartition& key, const Record* in_hand, Instant now) const;
  [[nodiscard]] std::optional<Instant> waiting_since(const PartitionLag& lag, Instant now) const;
  [[nodiscard]] std::optional<Rates> rates_of(std::span<const PartitionLag> lags, Instant now) const;

  const Surroundings& surroundings_;
  std::map<TopicPartition, Partition> partitions_;
  std::optional<std::set<TopicPartition>> assignment_;
  std::map<std::string, std::vector<TopicPartition>> members_;
  std::int32_t generation_ = 0;
  std::optional<Instant> empty_at_;
  Instant commit_moved_at_;  // in a partition of which no record was seen
  Instant advanced_at_ = surroundings_.first_seen;
};

}  // namespace whylag::ledger
