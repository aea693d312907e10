// Question 2: who holds the record? What links a process's threads and calls to its records is gathered here, as
// facts. Ownership says which consumer each then belongs to.
#pragma once

#include "analysis/context.h"
#include "analysis/journal.h"
#include "analysis/recent_share.h"
#include "analysis/tasks/errands.h"
#include "analysis/tasks/started_threads.h"

namespace whylag::analysis {

struct ThreadLinks {
  using Lifetime = StartedThreads::Lifetime;

  [[nodiscard]] bool is_application() const { return role == Role::application; }
  // It does the client's I/O itself, and so waits for records in a multiplexer.
  [[nodiscard]] bool drives_client() const { return is_application() && (!fetches.empty() || commits); }
  [[nodiscard]] bool polls() const { return drives_client() || meets_client; }
  [[nodiscard]] bool is_worker() const {
    return !polls() && !may_be_timer && handed.is_majority() && handed.weight() >= 1;
  }
  [[nodiscard]] Errands::Part part() const;
  // It has no queue to wait at, so its every wait is in its work.
  [[nodiscard]] bool ends_with_its_record() const {
    return lifetime == Lifetime::one_record && is_worker() && idle_futex == 0;
  }
  [[nodiscard]] bool is_server() const { return serving.value() > 0.2; }

  Role role = Role::application;
  Lifetime lifetime = Lifetime::not_started_for_record;
  std::set<SocketId> fetches;  // on which it has sent a fetch or read the answer
  bool commits = false;
  bool is_main_in_call = false;  // it is the main thread, and a snapshot has found it waiting on a peer
  bool meets_client = false;     // it wakes a client's own fetching thread, or is woken by one
  bool waits_on_queue = false;   // of a client whose memory whylag reads
  // Where the records that it is handed come from.
  std::set<SocketId> fed_from;
  std::set<Tid> fed_by;
  RecentShare handed;  // of the times that it starts to work, how often another thread has just given it a record
  bool was_just_handed = false;  // so its next long wait is that record's work
  // It was started by a handler that makes its records' calls itself, and no such thread has done more than sleep.
  bool may_be_timer = false;
  Instant called_for_record_at = Instant::min();
  // How it waits for work.
  std::uint64_t idle_futex = 0;
  RecentShare idles_with_timeout;
  std::optional<Instant> took_record_at;  // by a hook
  bool has_rested = false;
  bool has_idled = false;  // on a futex, as a pool's thread does before it expires
  int samples_without_rest = 0;
  RecentShare serving;  // of its sends, the replies to requests from outside
  std::optional<Instant> exited;
};

// What set a call off.
enum class PromptedBy : std::uint8_t { before_window, records, request, timer };
struct Prompt {
  Instant time = Instant::min();
  PromptedBy by = PromptedBy::before_window;
  SocketId source{};
};

struct PeerLinks {
  [[nodiscard]] bool serves_records() const { return prompted.weight() >= 2 && is_prompted(); }
  // A small batch's calls begin now with a record and now with a timer.
  [[nodiscard]] bool is_prompted() const { return prompted.value() > (has_long_served ? 0.25 : 0.5); }
  [[nodiscard]] bool is_polled() const {
    return is_continuous && prompted.weight() == 0 && quick.value() == 0 && !is_called_concurrently;
  }

  RecentShare prompted;  // of its calls, those that records set off
  // Its calls have followed one another since before whylag came, as a backlog's do, and a long poll's.
  bool is_continuous = false;
  bool has_long_served = false;
  bool followed_lone_record = false;  // so soon after a rare event, a call is no coincidence
  RecentShare quick;
  int open_calls = 0;
  Instant answered_at;
  bool is_called_concurrently = false;
  // Its last calls with no pause between them, and the records that had come since the run before.
  struct Run {
    std::uint64_t calls = 0;
    std::uint64_t records = 0;
    std::uint64_t records_until = 0;
  } run;
  Prompt last_long_reply;  // after which a client may take a while to poll again, or open another connection
};

struct CallerLinks {
  // Enough of its calls follow one connection's records for it to be that consumer's.
  [[nodiscard]] bool is_prompted() const { return prompted.value() >= 0.3; }

  RecentShare prompted;
  SocketId source{};  // of the records that most often set its calls off
  int source_lead = 0;
  Prompt last_reply;
};

struct FetchConnection {
  struct End {
    Offset offset = 0;
    Instant time;
  };

  std::string client_id;
  std::map<TopicPartition, std::optional<End>> partitions;
  ClientHandle client{};  // on whose queue its reader puts the records
  Instant last_used;
};

// On a thread of Java's or Python's own thread pools, and not at a time that was scheduled.
bool runs_in_executor(const Stack& stack);

class Links {
 public:
  Links(Context& context, const Errands& errands) : context_(context), errands_(errands) {}

  // `awaits_work` is false if its stack shows that it waits for a peer or a lock.
  void on_wait(const Event& at, const Wait& wait, std::optional<ClientHandle> queue, bool awaits_work);
  void on_transfer(const Event& at, const Transfer& transfer);
  void on_fact(const Event& at, const KafkaFact& fact);
  void on_hidden_fetch(const Event& at, SocketId socket, bool is_answer);
  void on_record_taken(const Event& at);
  // A poll has returned, with records or none.
  void on_poll_returned(Instant time);
  void on_commit(Instant time);
  void on_handed(const Event& at);
  void on_marked(const Event& at);
  void on_sample(const Event& at, const Stack& stack);
  void on_stack(Tid thread, const Stack& stack);
  // A task that takes or handles records has been seen to wait for the peer.
  void on_handler_awaits(Reason peer) { peers[peer].prompted.add(4, 4); }
  // Returns whether it is a worker.
  bool on_thread_started(const Event& at, Tid started);
  void on_thread_exited(const Event& at);
  void on_call(Instant time, const Call& call) { call.is_open() ? on_call_began(call) : on_call_ended(time, call); }
  void forget_old(Instant now);

  [[nodiscard]] bool can_see_records() const { return last_fetch_ > Instant::min(); }
  // Whether the stack's thread runs the same code as a worker does, or a lambda of a function that takes records.
  [[nodiscard]] bool is_workers(const Stack& stack) const;
  [[nodiscard]] bool starts_workers() const { return started_.are_workers(); }
  [[nodiscard]] bool knows_code_of_workers() const { return !workers_entries_.empty(); }
  [[nodiscard]] Errands::Part part_of(std::optional<Tid> tid) const {
    return tid && threads.contains(*tid) ? threads.at(*tid).part() : Errands::Part::other;
  }
  [[nodiscard]] bool is_application(Tid tid) const { return threads.contains(tid) && threads.at(tid).is_application(); }

  std::map<Tid, ThreadLinks> threads;
  std::map<Reason, PeerLinks> peers;
  std::map<std::uint64_t, CallerLinks> callers;
  std::map<SocketId, FetchConnection> connections;

 private:
  ThreadLinks& thread_at(const Event& at);
  void count_in_run(const Call& call, PeerLinks& peer);
  void on_call_began(const Call& call);
  void on_call_ended(Instant time, const Call& call);
  void note_arrival(Instant time, SocketId socket);
  void note_work_of(const ThreadLinks& thread);
  void note_waker(ThreadLinks& woken, const Wait& wait);
  void note_timestamps(Instant time, FetchConnection& connection, const Fetched& fetched);
  [[nodiscard]] bool follows_answer(Instant time) const {
    return last_answer_ && time - last_answer_->second <= kBackToBack;
  }
  [[nodiscard]] Prompt prompt_of(const Call& call, const CallerLinks& caller) const;

  Context& context_;
  const Errands& errands_;
  std::map<CallId, PromptedBy> open_calls_;
  std::set<std::string> workers_entries_;
  std::set<std::string> takers_functions_;
  std::map<std::string, Tid> restless_by_entry_;  // the first of each
  int deliveries_ = 0;
  Prompt last_prompt_;
  Instant poll_returned_at_ = Instant::min();
  std::optional<std::pair<Reason, Instant>> last_answer_;
  Instant last_arrival_ = Instant::min();
  std::uint64_t records_ = 0;
  bool follows_lull_ = false;
  StartedThreads started_;
  Instant last_fetch_ = Instant::min();
};

}  // namespace whylag::analysis
