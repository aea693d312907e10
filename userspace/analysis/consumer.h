#pragma once

#include "analysis/partitions/members.h"
#include "analysis/tasks/hand_off.h"
#include "analysis/tasks/pool.h"
#include "analysis/tasks/thread_handler.h"

namespace whylag::analysis {

// One process in one group: its books, its members, and the tasks that hold its records.
class Consumer {
 public:
  Consumer(Context& context, std::optional<std::string> group)
      : context_(context), group_(std::move(group)), books_(context) {}
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;

  // Who holds its records in the period that is about to be told.
  struct Roles {
    bool has_moving_tasks = false;  // hooks see its polls, on threads that change
    bool has_unseen_client = false;
    bool has_threads = false;  // of the application's, that are linked to its records
    Pool::Traits pool;
    HandOff::Sample load;
  };
  // The threads that hooks show to poll in it, each with where it is as the period begins.
  void expect_pollers(std::map<Tid, Turns::Phase> phases);
  void begin_period(Instant start, const Roles& roles);

  // Null if the thread does not work on the records that it takes.
  ThreadHandler* handler(Tid thread) { return find_in(handlers_, thread); }
  // Null unless the records are a pool's.
  Pool* pool_at(Instant time);
  // `task` is the goroutine, where there is one.
  void on_hook(const Event& hook, ClientHandle client, std::uint64_t task);
  void on_queue_sample(const Event& at, Instant last_looked);
  void on_assignment_set(const Event& at, const AssignmentSet& assignment);
  void on_closed(const Event& at, ClientHandle client);
  void on_thread_exited(const Event& at);
  void on_exit(Instant time);
  void suspend_hooks(Instant time);
  void lose_events(Instant time, Instant until);
  // `is_polled`: the thread is the application's, and is known to do the client's I/O only inside a poll.
  void on_fact(const Event& at, const KafkaFact& fact, bool is_polled);
  void on_looked_up(Instant time, const LookedUp& found);

  // Without its verdict, or what it shares with the rest of its process.
  ConsumerReport end_period(Instant now, bool is_last);

  void set_group(std::string group) { group_ = std::move(group); }
  void add_client_id(const std::string& client_id);
  [[nodiscard]] const std::optional<std::string>& group() const { return group_; }
  [[nodiscard]] bool has_client_id(const std::string& client_id) const { return client_ids_.contains(client_id); }
  [[nodiscard]] bool polls_on(Tid thread) const { return polling_threads_.contains(thread); }
  [[nodiscard]] bool has_moving_tasks() const { return roles_.has_moving_tasks; }
  [[nodiscard]] bool is_pooled() const { return pool_.has_value(); }
  [[nodiscard]] bool has_known_tasks() const { return !polling_threads_.empty() || roles_.has_threads; }
  // It has left its group, or closed its last client, and has long been silent.
  [[nodiscard]] bool is_gone(Instant now) const { return left_at_ && now - *left_at_ > kGoneAfter; }
  Accountant& books() { return books_; }
  [[nodiscard]] const Accountant& books() const { return books_; }

 private:
  ThreadHandler* open_handler(Tid thread, Instant time, Turns::Phase phase);
  void retire_handler(Tid thread, Instant time, bool is_end_seen);
  void note_poller(const Event& hook, ClientHandle client);
  void on_group_fact(const Event& at, const KafkaFact& fact);
  void on_commit(Instant time, const KafkaFact& fact, const Committed& committed);
  [[nodiscard]] bool is_away_from_polling(Instant time) const;
  [[nodiscard]] bool is_work_followed() const;
  Holding collect_holding(Instant now, bool is_last, ConsumerReport& report);
  void report_doubts(Instant now, ConsumerReport& report);

  Context& context_;
  std::optional<std::string> group_;
  std::set<std::string> client_ids_;
  std::string fetching_client_id_;  // a consumer with no group shows its client ID only in fetches
  std::map<std::string, std::uint64_t> commit_failures_;
  std::optional<GroupKind> kind_;
  std::optional<Instant> left_at_;
  Instant fetched_at_ = Instant::min();
  Instant restored_at_ = Instant::min();
  Accountant books_;
  Members members_;

  std::set<Tid> polling_threads_;
  std::map<ClientHandle, Tid> pollers_;
  std::map<Tid, Turns::Phase> first_phases_;
  HandOff hand_off_;
  Roles roles_;
  std::map<Tid, ThreadHandler> handlers_;
  std::optional<Pool> pool_;
  Precision precision_ = Precision::record;
  std::optional<Precision> finished_precision_;  // of the handlers that have stopped
};

}  // namespace whylag::analysis
