#pragma once

#include "analysis/tasks/marks.h"
#include "analysis/tasks/pool_commits.h"
#include "analysis/tasks/pool_stalls.h"
#include "analysis/tasks/turns.h"

namespace whylag::analysis {

// The handler of a consumer whose records are not worked on by a thread that a hook has seen take them: all the tasks
// that are linked to its records, as one. It is caught up when none of them is at work, no call is outstanding, and the
// client has asked for more. All that it has fetched is then finished.
class Pool {
 public:
  // What the links between the process's threads say of this consumer.
  struct Traits {
    // The thread that polls also does the work, and whylag sees when it goes back to the client for more.
    bool is_poller_followed = false;
    // A hook would show each record that is taken.
    bool awaits_hooks = false;
    // The threads that take the records do next to nothing with them, and others do more.
    bool only_dispatches = false;
  };

  Pool(Accountant& books, Instant start) : books_(books), start_(start) { books.note_progress(kPool, start); }
  Pool(const Pool&) = delete;

  void set_traits(Traits traits) { traits_ = traits; }
  // Comes before each of the others, with its time.
  void advance(Instant time);
  // `is_task`: the thread works for this consumer and nothing else.
  void on(const ThreadSpan& span, Stake stake, bool is_task, Stints::Sight sight = Stints::Sight::seen);
  // A wait of a goroutine or a coroutine that handles these partitions, or any.
  void on_light_task(const ThreadSpan& span, const std::set<TopicPartition>& partitions);
  // The event loop that polls begins a wait.
  void on_loops_wait(Instant end, bool runs_out) { loops_waits_ = {loops_waits_.back(), {end, runs_out}}; }
  // One that is not sure may be another task's, or to a peer that has never answered, such as a sink for logs.
  void begin_call(const Call& call, bool is_sure);
  void end_call(const Call& call);
  // It has turned out to be no record's.
  void disown_call(const Call& call);
  void on_hook(ClientHandle task, const Event& hook);
  void on_marked(Tid thread, ClientHandle marker, Record record, bool do_takers_work);
  void suspend_hooks();
  // These come before the accounts hear of it.
  void on_fetching(Tid thread, const Fetching& fetching);
  void on_answered() { quiescent_since_.reset(); }
  void on_commit(const Committed& committed);
  void on_joining(const Joining& joining);
  void lose_events(Instant until);

  void end_period(Instant now, bool is_last, Holding& holding, Evidence& evidence);
  // Most of its records were worked on by the task that a hook saw take them.
  [[nodiscard]] bool is_exact() const { return own_turns_.is_majority(); }
  [[nodiscard]] bool is_hooked() const { return traits_.awaits_hooks || !turns_.empty(); }
  [[nodiscard]] bool calls_for_records() const { return workers_.calls_for_records(); }
  [[nodiscard]] bool commits_early() const { return !is_hooked() && commits_.are_early(); }
  [[nodiscard]] bool owes_calls() const { return workers_.uncalled_since().has_value(); }
  [[nodiscard]] bool is_one_thread() const { return calling_threads_.size() == 1; }
  [[nodiscard]] bool has_held_records_since(Instant time) const {
    return !workers_.empty() && books_.in_flight.arrivals().begin <= time;
  }

 private:
  using Worker = Workers::Worker;

  void step(Instant end);
  void on_quiescence(Instant since);
  void end_runs(Instant ending_by = Instant::max());
  void end_run(Tid thread);
  void follow_runs_since(Instant earliest);
  void follow_hold_up(Instant end);
  void end_hold_up(Instant time);
  void note_resumed();
  void end_operation(OperationId id, Instant time);
  void finish_turn(Work work);
  void finish_batch(const Record& last, std::vector<Record> passed_over);
  void report_stalls(Instant now, Holding& holding, bool may_be_in_queue);
  void report_doubts(Instant now, Evidence& evidence) const;

  [[nodiscard]] bool is_ready(const TopicPartition& partition) const;
  [[nodiscard]] bool is_computing_since(Tid thread, Instant time) const;
  [[nodiscard]] bool sees_only_marks() const { return context_.is_wire_hidden && !marks_.empty(); }
  [[nodiscard]] bool sees_no_record() const;
  [[nodiscard]] bool is_fetching() const;
  [[nodiscard]] bool is_in_turn() const;
  [[nodiscard]] bool is_released(const TopicPartition& partition, Offset offset) const;
  [[nodiscard]] bool may_hold_unseen() const;
  [[nodiscard]] bool is_held_up() const;
  [[nodiscard]] Reason unseen_wait() const;

  Accountant& books_;
  Context& context_ = books_.context;
  Traits traits_;
  Instant start_;
  PoolClock clock_{books_, start_};
  Workers workers_{books_,
                   [this](const auto& key, const auto& entry) { return is_released(key, entry.record.offset); }};
  PoolCommits commits_{books_, workers_};
  PoolStalls stalls_{books_, clock_, workers_};
  std::optional<Instant> quiescent_since_;
  bool is_quiescence_handled_ = false;
  bool has_caught_up_ = false;
  Instant unseen_records_left_at_ = Instant::min();  // by a commit
  bool has_unready_records_ = false;
  std::optional<Instant> held_up_since_;
  std::array<std::pair<Instant, bool>, 2> loops_waits_{};  // the last two
  Instant resumed_at_;
  Instant answered_at_ = Instant::min();
  std::map<CallId, Call> doubtful_calls_;
  std::set<Tid> calling_threads_;

  std::map<ClientHandle, Turns> turns_;
  std::map<TopicPartition, Offset> released_below_;
  Tid polling_thread_{};
  Instant polled_at_ = Instant::min();  // or was otherwise seen to go on taking records
  bool turn_began_amid_calls_ = false;
  bool turn_has_call_ = false;
  RecentShare own_turns_;

  Marks marks_;
  Instant operation_ended_at_ = Instant::min();
};

}  // namespace whylag::analysis
