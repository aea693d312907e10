#pragma once

#include <deque>

#include "ledger/progress.h"

namespace whylag::ledger {

// Where a consumer's handlers are while their marks are suspended, from glimpses of the heads of their queues.
// A queue holds records in the order of their arrival, so all that arrived before its head have been taken.
class Glimpses {
 public:
  Glimpses(const Surroundings& surroundings, const Progress& progress)
      : surroundings_(surroundings), progress_(progress) {}

  // Up to `most_in_hand` of the handler's last marked records may be unfinished.
  void begin(Tid handler, std::uint64_t most_in_hand);

  // Each returns the records that have now been taken, as works that lie within `busy`.
  std::vector<Work> on_head(Tid handler, const std::optional<Record>& head, Interval busy, Instant last_rebalance);
  std::vector<Work> on_idle(Tid handler, Interval busy);
  // The marks are back, and this is the first since then in its partition.
  [[nodiscard]] bool is_owed(const TopicPartition& partition) const {
    return !owed_.empty() && owed_.contains(partition);
  }
  void settle(const TopicPartition& partition) { owed_.erase(partition); }

  // The head did not move during the work. A stall's ranges may have to wait for later glimpses.
  void on_stretch(const Work& work, std::optional<SlowWork> stall);
  std::vector<SlowWork> take_stalls(Instant now);
  [[nodiscard]] std::vector<SlowWork> waiting_stalls() const;

  // One record for each partition that the work in hand may be in, with the lowest offset that it can have.
  [[nodiscard]] std::vector<Record> in_hand(Tid handler) const;
  void set_ranges(SlowWork& work) const;

 private:
  struct Partition {
    Offset floor = 0;  // no record below it can be in hand
    std::optional<Record> glimpsed;
    Instant glimpsed_at;
    std::deque<Sighting> passed;  // the offsets after fetched batches, with their arrival
  };
  struct Handler {
    std::optional<Record> head;
    std::optional<Instant> head_arrived;
    std::uint64_t most_in_hand = 1;
    std::deque<Interval> stalls;
  };

  [[nodiscard]] std::vector<TopicPartition> partitions_of(Tid handler) const;
  [[nodiscard]] std::vector<OffsetRange> ranges_of(Tid handler) const;
  void raise_floors(Tid handler, Instant arrived_by);
  void pass_fetched(const TopicPartition& key, const PartitionLog& log, std::uint64_t before_answer, Offset before,
                    std::vector<Record>& passed);
  void pass_unseen(Tid handler, const Record& head, Offset until, Instant now, std::vector<Work>& works);

  const Surroundings& surroundings_;
  const Progress& progress_;
  std::map<TopicPartition, Partition> partitions_;
  std::map<Tid, Handler> handlers_;
  std::set<TopicPartition> owed_;
  std::vector<SlowWork> stalls_;
};

}  // namespace whylag::ledger
