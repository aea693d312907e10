#pragma once

#include <list>

#include "analysis/accountant.h"
#include "analysis/journal.h"
#include "analysis/tasks/finish_times.h"
#include "analysis/tasks/holding.h"
#include "analysis/tasks/unsettled_records.h"

namespace whylag::analysis {

// Links a pool's operations to its records. Operations that follow one another with no stillness between are one
// worker's, which has more to do. A worker that stops has finished the records that set it off, and those behind them.
class Workers {
 public:
  struct Worker {
    [[nodiscard]] bool is_open() const { return open.has_value(); }
    [[nodiscard]] bool is_in_call() const { return open && operation.kind == Operation::Kind::call; }
    [[nodiscard]] bool only_computes() const {
      return has_only_computed && operation.kind == Operation::Kind::computing;
    }

    // Its operation may not be one record's.
    [[nodiscard]] bool is_blurred(Instant now) const { return was_saturated || 2 * mistakable > now - began; }

    Instant began = {};
    Duration mistakable{};  // for another goroutine
    bool has_only_computed = true;
    std::optional<OperationId> open;
    std::uint32_t repeats = 1;  // of the open operation, one after another
    Operation operation;        // the open one
    Instant progressed_at;
    Instant moved_at = {};  // to its thread, perhaps with another record
    std::uint64_t caller = 0;
    std::vector<Operation> done;
    // It can hold the records that arrived from then on; or any from before whylag came; or nobody knows which.
    Instant records_from;
    bool may_hold_unseen = false;
    bool is_untraceable = false;
    bool claims_uncalled = false;
    bool is_finished = false;  // a mark has shown the end of its wait, before a reading has
    bool is_placed = false;    // it holds records of its own partitions alone
    bool is_placed_by_queue = false;
    bool was_saturated = false;
    // The partitions of the records that set it off, and the one record that is taken to be its own.
    std::set<TopicPartition> partitions;
    std::optional<Arrival> record;
    std::set<Arrival> later_records = {};
    std::vector<Record> claimed = {};  // that seemed finished before it was seen to wait
  };

  // `is_released` is false for a record that a hook would have shown, had the application taken it.
  Workers(Accountant& books, InFlight::Chooser is_released) : books_(books), is_released_(std::move(is_released)) {}

  void begin(OperationId id, Operation operation, std::uint64_t caller, bool may_hold_unseen,
             std::uint32_t repeats = 1);
  // The worker is known to be the handler of these, and to have been at work since a little before it was seen.
  void place(Worker& worker, const std::set<TopicPartition>& partitions);
  // Null if the operation is not a worker's.
  Worker* find(OperationId id);
  void end(Worker& worker, Instant time);
  // Its open operation was no record's.
  void dismiss(Worker& worker);
  // No thread has been at work since then. `is_ready` says whether the client has asked for more of a partition, as
  // most do only when the application has taken what they hold.
  void on_quiescence(Instant since, const std::function<bool(const TopicPartition&)>& is_ready);
  // A mark has shown the record to be finished. False if it has been counted already.
  bool release(const Record& record);
  // Those that have not been counted yet.
  std::vector<Record> release_below(const TopicPartition& partition, Offset end);
  void spend(Interval time);
  void finish_all(Instant time);
  // A commit or a fetch has shown that these are finished. Without `are_paced`, they may have been long before.
  void finish_below(const std::map<TopicPartition, Offset>& limits, Instant time, bool are_paced);
  // A hook has shown how the last operations were spent.
  void forget_operations();
  void lose_track(Instant time);
  void end_period(Instant now, bool is_last, Holding& holding);
  void report_lowest_in_hand(Holding& holding) const;

  // A goroutine's computing goes from thread to thread, and is still one operation.
  [[nodiscard]] bool moves(const Operation& operation) const;
  // For how long several workers have done nothing but compute, with more records than they can hold.
  [[nodiscard]] std::optional<Duration> saturated_for(Instant now) const;
  // The same for one, if records make no call and the application goes on taking them.
  [[nodiscard]] std::optional<Duration> lone_time_with_queue(Instant now) const;
  [[nodiscard]] bool empty() const { return workers_.empty(); }
  [[nodiscard]] bool has_open_operation() const { return std::ranges::any_of(workers_, &Worker::is_open); }
  [[nodiscard]] bool has_open_call() const { return std::ranges::any_of(workers_, &Worker::is_in_call); }
  // A call that began now would have a record to be for.
  [[nodiscard]] bool has_news() const;
  [[nodiscard]] bool is_between_operations() const { return !std::ranges::all_of(workers_, &Worker::is_open); }
  [[nodiscard]] bool calls_for_records() const { return calls_per_record_.is_majority(); }
  [[nodiscard]] bool has_uncalled() const { return unsettled_.uncalled() > 0; }
  [[nodiscard]] bool is_serial() const { return !overlapping_.is_majority() && workers_.size() <= 1; }
  // Whether the operations so far are enough for that many records, as far as can be told.
  [[nodiscard]] bool can_have_finished(std::uint64_t records) const;
  [[nodiscard]] std::optional<Instant> uncalled_since() const;
  [[nodiscard]] Instant last_free() const { return last_free_; }
  [[nodiscard]] const std::list<Worker>& all() const { return workers_; }
  // The records that the worker may have had in hand during its operation, if each came within `blur` of when it seemed
  // to.
  [[nodiscard]] std::vector<OffsetRange> ranges_of(const Worker& worker, Duration blur) const;
  // The one worker has paused, with more records in hand than it has made calls for.
  [[nodiscard]] bool has_calls_left() const;
  void note_fetch_during_call() { fetches_ahead_ = true; }

 private:
  Worker start_worker(bool may_hold_unseen);
  void go_on_to_new_record(Worker& worker, Instant time);
  void note_which_prompted();
  void place_those_that_go_on(Instant now);
  void retire(std::list<Worker>::iterator worker, Instant time);
  void finish(std::vector<Record> records, std::vector<Operation> operations, Instant by, Duration blur = {});
  void count_as_they_arrived(Instant time);
  [[nodiscard]] std::optional<double> records_per_operation() const;
  [[nodiscard]] Arrival first_surely_unfinished() const;
  [[nodiscard]] bool is_held(Arrival record) const;
  std::vector<Operation> take_operations();

  Accountant& books_;
  InFlight::Chooser is_released_;
  std::list<Worker> workers_;
  std::map<TopicPartition, int> unprompting_records_;  // in a row; negative for those that did set a worker off
  Instant news_from_ = Instant::min();
  Instant last_finished_from_ = Instant::min();
  Instant last_free_ = books_.context.period_start;
  Instant last_counted_ = last_free_;
  std::optional<Instant> crowded_since_;  // by several workers that only compute
  double spare_calls_ = 0;                // of workers that have stopped, beyond what their records took
  RecentShare calls_per_record_;
  UnsettledRecords unsettled_{books_, calls_per_record_};
  RecentShare operations_per_record_;
  RecentShare seconds_per_record_;  // of those that make no call
  RecentShare overlapping_;
  bool fetches_ahead_ = false;  // so what seemed a pause between records may have been a wait inside a handler
  bool is_untraceable_ = false;
};

}  // namespace whylag::analysis
