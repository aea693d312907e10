#pragma once

#include <optional>
#include <vector>

#include "ledger/calls.h"
#include "ledger/pauses.h"
#include "ledger/record_loop.h"
#include "ledger/thread_clock.h"
#include "ledger/work.h"

namespace whylag::ledger {

class Consumer;
class Thread;

struct WaitContext {
  const Thread* waker = nullptr;
  const Thread* waker_of_waker = nullptr;
  Consumer* polled = nullptr;  // the consumer on whose queue of records the wait was
};

// Gives every instant of one thread a reason. A thread that polls is a handler, and passes its time and its work on
// to the consumers that it serves.
class Thread {
 public:
  Thread(Tid tid, Instant first_seen, Reasons& reasons, const Pauses& pauses);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  void wait(Instant time, const Wait& wait, const WaitContext& context);
  // Whether the wait has the same reason however it ends.
  [[nodiscard]] bool is_plain(const Wait& wait, const WaitContext& context) const;
  void transfer(Instant time, const Transfer& transfer);
  void close_socket(Instant time, std::uint64_t inode);
  void read_file(Instant time, const FileRead& read);
  void add_sample(Instant time, const Stack& stack);
  void enter_poll(Instant time, Consumer& consumer);
  void return_from_poll(Instant time, Consumer& consumer);
  void take(Instant time, Consumer& consumer, Record record);
  void take_late(Record record);
  void reach(Instant time, Consumer& consumer, Record record);
  void end_loop(Instant time);
  void suspend_marks();
  void glimpse(Instant time, const Glimpsed& glimpsed);
  // In a JVM, before each mark.
  void explain_history(bool was_in_poll);
  void stop_serving(Instant time, Consumer& consumer);
  // Another thread now polls the client, so the end of the work in hand will not be seen.
  void hand_over(Consumer& consumer);
  void lose_events(Instant until);
  void exit(Instant time);
  void serve(Consumer& consumer);

  [[nodiscard]] const Work* work_for(const Consumer& consumer) const;
  // Inside a poll, when it last found something in its queue: the start of any callback that it is running.
  [[nodiscard]] std::optional<Instant> callback_start() const;
  [[nodiscard]] bool is_handler() const { return is_handler_; }
  [[nodiscard]] bool is_polling() const { return phase_ == Phase::polling; }
  // A handler that held records woke it from a long wait.
  [[nodiscard]] bool was_given_work() const { return was_given_work_; }
  [[nodiscard]] const Tally& totals() const { return recent_.totals(); }
  [[nodiscard]] Tally since(Instant time) const { return recent_.between(time, Instant::max()); }

 private:
  enum class Phase : std::uint8_t { unmarked, polling, returned, glimpsed };

  void account(const Segment& segment);
  void book(const Segment& segment);
  void time_call(Reason call, Duration time);
  void bring_work_up_to(Instant time);
  void end_turn(Instant time);
  void leave_loop();
  void begin_work(Consumer* consumer);
  void end_work(Instant time);
  void end_stretch();
  void idle_between_glimpses(Instant woken, const Wait& wait);
  [[nodiscard]] bool waits_for_records(const Wait& wait, const WaitContext& context) const;
  void block(Instant woken, const Wait& wait, const WaitContext& context);
  void block_in_futex(Instant woken, const Wait& wait, const WaitContext& context);
  void block_in_multiplexer(Instant woken, const Wait& wait, const WaitContext& context);
  void block_idle(Instant woken);
  [[nodiscard]] bool continues_deferred_wait(const Wait& wait) const;
  [[nodiscard]] bool is_empty_handed() const {
    return (phase_ == Phase::polling || phase_ == Phase::returned) && work_.records.empty() && !work_.looped_over;
  }
  [[nodiscard]] std::optional<Reason> call_made_by(const WaitContext& context) const;
  [[nodiscard]] Reason lock_held_by(const Thread* holder, Instant woken) const;

  Reasons& reasons_;
  const Pauses& pauses_;
  ThreadClock clock_;
  Timeline recent_;
  Calls calls_;
  std::vector<Consumer*> served_;
  Phase phase_ = Phase::unmarked;
  Work work_;
  Consumer* work_owner_ = nullptr;
  std::optional<RecordLoop> loop_;
  bool is_in_turn_ = false;  // the work is one record of the loop
  // When it was last out of work: in a multiplexer, or parked until a handler woke it.
  Instant free_at_;
  bool last_wait_was_multiplexed_ = false;
  Instant held_records_until_;
  Instant woke_in_poll_;
  // While its marks are suspended.
  AddressRange queue_futexes_;
  std::optional<Interval> unexplained_;  // in which it took records that have not been counted, and then went idle
  Instant moved_since_;
  bool is_idle_ = false;
  Interval last_wake_;  // from its wake-up to its running again
  struct {
    std::uint64_t futex = 0;  // 0 for a multiplexed wait
    Instant resumed;
  } deferred_;
  bool is_handler_ = false;
  bool was_given_work_ = false;
};

}  // namespace whylag::ledger
