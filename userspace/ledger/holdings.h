#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "ledger/happenings.h"
#include "ledger/surroundings.h"

namespace whylag::ledger {

using Floors = std::map<TopicPartition, Offset>;

// The records that an unhooked consumer has fetched, and which of them it may not have finished.
class Holdings {
 public:
  struct Held {
    Record record;
    SocketId socket{};
    std::uint64_t number = 0;  // in order of arrival
  };
  using Chooser = std::function<bool(const Held&)>;

  void on_fetching(const TopicPartition& partition, Offset offset);
  void on_arrival(Instant time, const RecordsArrived& arrived);
  // A record that a hook has seen, which the wire may not have shown.
  void on_marked(const TopicPartition& fetched_as, Record record);
  // Returns since when the record at the committed offset has been taken for finished, if it has.
  std::optional<Instant> on_commit(const PartitionOffset& commit, bool follows_processing);
  // Nothing fetched so far is unfinished.
  void on_rest();
  // Until each partition is fetched again, more of it may be in hand than was seen.
  void on_loss();
  // The partitions may be anywhere after a rebalance.
  void forget_floors() { partitions_.clear(); }
  // Forgets the records that were finished by then.
  void prune(Instant time);

  // Removes the chosen records, in order of arrival.
  std::vector<Record> take(Instant time, const Chooser& chosen);
  // The last records taken were not finished after all.
  void put_back();

  [[nodiscard]] const std::deque<Held>& unfinished() const { return unfinished_; }
  [[nodiscard]] std::uint64_t arrivals() const { return arrivals_; }
  [[nodiscard]] bool may_hold_unseen() const;
  // Partitions are kept as fetches name them, which may be by ID.
  [[nodiscard]] TopicPartition as_fetched(const TopicPartition& partition, const PartitionLogs& logs) const;
  // No record below these can be in hand. With `or_just_finished`, they allow for the last rest having been false.
  [[nodiscard]] Floors floors(bool or_just_finished = false) const;
  // The ranges from the floors to all that has been fetched, with their trace IDs.
  [[nodiscard]] SlowWork candidates(const Floors& floors, Instant fetched_by) const;

 private:
  struct Seen {
    Offset offset = 0;
    Instant arrived;
    std::optional<Instant> finished;
    PackedTraceId trace_id;
    SpanId span_id{};
  };
  struct Partition {
    Offset floor = 0;
    Offset earlier_floor = 0;
    Offset next = 0;
    Offset first_asked = 0;
    std::optional<Offset> committed;
    std::deque<Seen> seen;
    std::optional<Offset> first_arrived = {};
    bool may_have_missed_fetch = false;
  };

  Partition& open(const TopicPartition& key, Offset first);

  std::map<TopicPartition, Partition> partitions_;
  std::deque<Held> unfinished_;
  std::vector<Held> last_taken_;
  std::uint64_t arrivals_ = 0;
  bool has_rested_ = false;
};

}  // namespace whylag::ledger
