#pragma once

#include "analysis/partitions/members.h"
#include "analysis/tasks/hand_off.h"
#include "analysis/tasks/pool.h"
#include "analysis/tasks/thread_handler.h"

namespace whylag::analysis {

// One process in one group: its books, its members, and the tasks that hold its records.
class Consumer {
 public:
  Consumer(Context& context, std::optional<std::string> name) : group(std::move(name)), books(context) {}
  Consumer(const Consumer&) = delete;

  // Who holds its records in the period that is about to be told.
  struct Roles {
    bool has_moving_tasks = false;  // hooks see its polls, on threads that change
    bool has_unseen_client = false;
    bool has_known_tasks = false;     // threads of the application's that are linked to its records
    bool takers_do_the_work = false;  // by their stacks
    bool are_tasks_read = false;
    std::optional<Reason> hung_peer;            // on which several threads that are nobody's have waited too long
    std::optional<Reason> peer_of_hung_worker;  // on which one has, that may be a worker
    Pool::Traits pool;
    HandOff::Parts threads;
  };
  void add_client_id(const std::string& client_id);
  // Hooks show the thread to poll in the period.
  void expect_poller(Tid thread);
  void begin_period(std::span<const JournalEntry> entries, Interval period, Roles roles);

  // Null if the thread does not work on the records that it takes.
  ThreadHandler* handler(Tid thread) { return find_in(handlers_, thread); }
  // Null unless the records are a pool's.
  Pool* pool_at(Instant time);
  // `client` is zero if the hook is not of one of this consumer's.
  void on_hook(const Event& hook, ClientHandle client);
  // `is_polled`: the thread is the application's, and is known to do the client's I/O only inside a poll.
  void on_fact(const Event& at, const KafkaFact& fact, bool is_polled);
  void on_state(Instant time, const ClientState& state);
  void on_restoring(Instant time) { restored_at_ = time; }
  void on_other(Instant time, const Told& told);

  // Adds all but the verdict, and what it shares with the rest of its process.
  void end_period(Instant now, bool is_last, ConsumerReport& report);

  [[nodiscard]] bool has_client_id(const std::string& client_id) const { return client_ids_.contains(client_id); }
  [[nodiscard]] bool polls_on(Tid thread) const { return polling_threads_.contains(thread); }
  [[nodiscard]] const Roles& roles() const { return roles_; }
  [[nodiscard]] bool is_pooled() const { return pool_.has_value(); }
  [[nodiscard]] bool has_left() const { return left_at_.has_value(); }
  // It has left its group, or closed its last client, and has long been silent.
  [[nodiscard]] bool is_gone(Instant now) const { return left_at_ && now - *left_at_ > kGoneAfter; }

  std::optional<std::string> group;
  Accountant books;

 private:
  void retire_handler(Tid thread, Instant time, bool is_end_seen);
  void retire_unless_polling(Tid thread, Instant time, bool is_end_seen);
  void on_fetching(const Event& at, const KafkaFact& fact, const Fetching& fetching);
  void on_commit(Instant time, const KafkaFact& fact, const Committed& committed);
  [[nodiscard]] bool has_held_records_since(Instant time) const;
  [[nodiscard]] bool is_work_followed() const;
  void report_doubts(Instant now, Evidence& evidence);
  void report_members(Instant now, Evidence& evidence) const;

  Context& context_ = books.context;
  std::set<std::string> client_ids_;
  std::string fetching_client_id_;  // a consumer with no group shows its client ID only in fetches
  std::map<std::string, std::uint64_t> commit_failures_;
  std::optional<GroupKind> kind_;
  std::optional<Instant> left_at_;
  std::optional<Instant> heard_at_;  // on the wire
  Instant restored_at_ = Instant::min();
  Members members_;
  std::map<ClientHandle, ClientState::Membership> memberships_;

  std::set<Tid> polling_threads_;
  std::map<ClientHandle, Tid> pollers_;
  HandOff hand_off_;
  Roles roles_;
  std::map<Tid, ThreadHandler> handlers_;
  std::optional<Pool> pool_;
  Precision precision_ = Precision::record;
};

}  // namespace whylag::analysis
