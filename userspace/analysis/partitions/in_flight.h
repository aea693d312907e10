#pragma once

#include <deque>
#include <functional>

#include "analysis/partitions/topic_names.h"
#include "analysis/work.h"

namespace whylag::analysis {

// The records that one consumer has fetched and is not known to have finished, and for ranges, those just before them.
class InFlight {
 public:
  struct Entry {
    FetchedRecord record;
    std::optional<Delivery> delivery;
    Instant arrived;  // or was first seen by a hook
    Arrival arrival{};
    bool is_estimated = false;
  };
  using Chooser = std::function<bool(const TopicPartition&, const Entry&)>;

  // `room` is for records one by one. As many entries again may stand for batches.
  explicit InFlight(const std::size_t& room) : room_(room) {}

  void add(const TopicPartition& partition, const FetchedBatch& batch, const Delivery& delivery);
  // A record that a hook has seen, unless the wire has shown it.
  void add_if_unseen(Instant time, const Record& record);
  // Adds what the wire showed of a record that a hook has seen.
  void complete(Record& record, bool wants_trace) const;

  // Each removes records that are finished, and gives them in order of arrival. Ranges can still name them.
  std::vector<Record> take(const Chooser& chosen, bool only_from_front = false);
  // This is quick however many there are.
  std::vector<Record> take_while(const Chooser& chosen) { return take(chosen, true); }
  std::vector<Record> take_below(const std::map<TopicPartition, Offset>& limits);
  // The client has thrown these away, or a hook has shown them finished.
  void drop(const TopicPartition& partition, Offset first, Offset end = kOpenEnd);
  // No range will reach back to the finished records that arrived before this.
  void forget_before(Instant time) { forgotten_before_ = time; }
  void rename(const TopicNames& topics);
  // Past the room, joins the records that came together.
  void coarsen();
  void clear();

  [[nodiscard]] Arrival next_arrival() const { return arrivals_; }
  [[nodiscard]] bool empty() const { return unfinished_ == 0; }
  [[nodiscard]] std::size_t unfinished() const { return unfinished_; }
  [[nodiscard]] std::size_t size() const;
  // Those that arrived from that time on, in order.
  void visit(Instant from, const std::function<void(const TopicPartition&, const Entry&)>& visitor) const;
  [[nodiscard]] std::optional<Record> oldest(const TopicPartition& partition, Arrival from = {}) const;
  // From the first of them to arrive to the last. With none, it begins at Instant::max() and ends at Instant::min().
  [[nodiscard]] Interval arrivals() const;
  [[nodiscard]] bool has_any(const std::function<bool(const TopicPartition&)>& is_of) const;
  // Finished or not.
  [[nodiscard]] const Entry* find(const TopicPartition& partition, Offset offset) const;
  // The offsets of the records that arrived then, finished or not.
  [[nodiscard]] std::vector<OffsetRange> ranges(Interval arrived) const;
  // With the count and the trace IDs of the records in its ranges.
  [[nodiscard]] SlowWork describe(SlowWork work) const;

 private:
  using Entries = std::deque<Entry>;
  struct Partition {
    Entries unfinished;
    Entries finished;
  };

  void shorten(Entries& finished) const;
  void retire(Entries& finished, const Entry& entry) const;

  const std::size_t& room_;
  std::map<TopicPartition, Partition> partitions_;
  std::uint64_t arrivals_ = 0;
  std::size_t unfinished_ = 0;
  Instant forgotten_before_ = Instant::min();
};

}  // namespace whylag::analysis
