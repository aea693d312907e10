#pragma once

#include "analysis/accountant.h"

namespace whylag::analysis {

// A pool's records that seem finished, and are not counted yet because a task may turn out to hold them.
// An uncalled one set off no call, where all others do: it may be in a timer or behind a lock that the kernel cannot
// see. Any other waits only for the next reading of the runtime's tasks.
class UnsettledRecords {
 public:
  using Partitions = std::set<TopicPartition>;  // or any, if empty

  // An uncalled record that proves to have needed no call is counted in `calls_per_record`.
  UnsettledRecords(Accountant& books, RecentShare& calls_per_record)
      : books_(books), calls_per_record_(calls_per_record) {}

  void add_finished(Work work) { finished_.push_back(std::move(work)); }
  void add_uncalled(Work work) { uncalled_.push_back({std::move(work)}); }
  // These later records have had their calls.
  void overtake(const std::vector<Record>& records);

  // Each counts some as finished.
  void settle_finished(Instant before = Instant::max());
  void settle_uncalled(Instant before = Instant::max());
  void settle_committed(const std::map<TopicPartition, Offset>& limits);

  // Each gives some up, uncounted.
  std::vector<Record> take_uncalled_since(Instant time, const Partitions& partitions);
  std::vector<Record> take_last_finished_since(Instant time, const Partitions& partitions);
  Record take_oldest_uncalled();
  std::vector<Record> take(const std::function<bool(const Record&)>& is_chosen);

  [[nodiscard]] bool has_finished() const { return !finished_.empty(); }
  [[nodiscard]] std::size_t uncalled() const { return uncalled_.size(); }
  // Instant::max() with none.
  [[nodiscard]] Instant earliest_uncalled(bool with_overtaken) const;
  // When the first that has not been overtaken seemed to finish.
  [[nodiscard]] std::optional<Instant> uncalled_since() const;

 private:
  struct Uncalled {
    Work work;
    bool is_overtaken = false;
  };

  void settle(const Uncalled& record, bool needed_no_call);

  Accountant& books_;
  RecentShare& calls_per_record_;
  std::deque<Work> finished_;
  std::deque<Uncalled> uncalled_;
};

}  // namespace whylag::analysis
