#pragma once

#include "analysis/context.h"
#include "analysis/tasks/errands.h"
#include "analysis/waits/call_tracker.h"
#include "analysis/waits/thread_clock.h"
#include "analysis/waits/wait_classifier.h"

namespace whylag::analysis {

// Gives every instant of every thread of one process a reason, and writes the spans to the journal.
class Threads {
 public:
  Threads(Context& context, CallTracker& calls, const Errands& errands, Journal& journal)
      : context_(context), calls_(calls), errands_(errands), journal_(journal) {}

  // `seen` is what was read of the thread during the wait, or null. Returns the wait's reason, as far as it is known.
  Reason wait(const Event& at, const Wait& wait, bool is_on_client_queue, const TaskSeen* seen);
  void transfer(const Event& at, const Transfer& transfer);
  void add_summed(const Event& at, const CallsSummed& sum);
  void read_file(const Event& at, const FileRead& read);
  // Returns the cause of the thread's time on the CPU.
  Cause sample(const Event& at);
  // A hook or a queue sample, with which other work begins. Returns when the thread was last heard of before.
  Instant begin_turn(const Event& at);
  // Another handler's calls are for its own records, so to wait for a thread that takes records is to wait for a lock.
  void note_taker(const Event& at) { thread_at(at).polled_at = at.time; }
  void lose_events(const Event& at);
  void exit(const Event& at);

  // Until `end`, each thread is doing what it was last seen at. With `is_final` no more will be learnt of that.
  void end_period(Instant end, bool is_final);
  // The event comes straight after a multiplexer has woken its thread.
  [[nodiscard]] bool was_just_selected(const Event& at) const {
    const Thread* thread = find_in(threads_, at.tid);
    return thread != nullptr && thread->was_multiplexing && at.time - thread->last_wake.end <= kBackToBack;
  }
  [[nodiscard]] bool is_polling(Tid tid) const { return threads_.contains(tid) && threads_.at(tid).is_polling; }

 private:
  struct Thread {
    ThreadClock clock;
    std::set<std::uint64_t> asked;  // the sockets that it has written to during its present work
    std::optional<Call> last_answered;
    Instant last_answered_at;
    std::optional<Occupation> in_progress;
    Interval last_wake;             // from its wake-up to its running again
    std::optional<Tid> last_waker;  // from a wait that was no brief one for a lock
    std::optional<Instant> turn_start;
    std::optional<Instant> polled_at;  // of one that takes records
    std::uint64_t deferred_futex = 0;  // 0 for a multiplexer
    bool was_multiplexing = false;
    bool is_polling = false;
    bool has_exited = false;
  };

  Thread& thread_at(const Event& at);
  Reason block(Thread& thread, Tid tid, const Wait& wait, bool is_on_client_queue, const TaskSeen* seen);
  [[nodiscard]] std::optional<Reason> stated_reason(const Thread& thread, const Wait& wait, const TaskSeen& seen) const;
  [[nodiscard]] WaitEvidence evidence_on(const Thread& thread, Tid tid, const Wait& wait, bool is_on_client_queue);
  [[nodiscard]] static std::optional<Tid> waker_of(const Thread& helper, const Wait& wait, bool has_ended_wait);
  [[nodiscard]] static std::optional<Reason> own_work_of(const Thread& helper, Interval time);
  static bool awaits_result(const Thread& thread, const Wait& wait);
  [[nodiscard]] std::optional<Reason> lock_in_background(Tid holder, std::size_t depth, Interval time) const;
  [[nodiscard]] std::optional<Reason> end_of_chain(const Thread& thread, Tid tid, const Wait& wait) const;
  [[nodiscard]] std::optional<Reason> work_in_progress_for(Tid tid, Instant asked_from) const;
  [[nodiscard]] static Reason main_reason(const Thread& thread, Interval time);
  [[nodiscard]] Reason lock_held_by(Tid holder, Interval time) const;
  [[nodiscard]] Reason lock_for(Reason holders) const;

  Context& context_;
  CallTracker& calls_;
  const Errands& errands_;
  Journal& journal_;
  std::map<Tid, Thread> threads_;
  std::vector<Reason> awaited_;
};

}  // namespace whylag::analysis
