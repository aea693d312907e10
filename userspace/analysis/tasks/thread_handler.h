#pragma once

#include "analysis/journal.h"
#include "analysis/tasks/holding.h"
#include "analysis/tasks/queue_follower.h"
#include "analysis/tasks/turns.h"

namespace whylag::analysis {

// A thread that hooks have seen take records, and that works on them itself.
class ThreadHandler {
 public:
  ThreadHandler(Accountant& books, Tid thread, Instant start) : books_(books), thread_(thread), alive_at_(start) {
    books.note_progress(thread, start);
  }
  ThreadHandler(const ThreadHandler&) = delete;

  void on(const ThreadSpan& span);
  void on(Instant time, const Call& call);
  void on_hook(const Event& hook);
  void on_queue_sample(const Event& at, Instant last_looked);
  void suspend_hooks(Instant time);
  // It polls no more: it has closed its client or exited; or, with no end of its work seen, another thread has taken
  // over.
  void stop(Instant time, bool is_end_seen);

  void end_period(Instant now, bool is_last, Holding& holding);
  // Inside a poll, since it last found something in its queue: the start of any callback that it is running.
  [[nodiscard]] Instant callback_start(Instant now) const {
    return turns_.phase() == Turns::Phase::polling ? std::max(turns_.in_hand().start, woke_in_poll_) : now;
  }
  [[nodiscard]] bool has_held_records_since(Instant time) const {
    return turns_.holds_records() && turns_.in_hand().start <= time;
  }

 private:
  struct Sleeps {
    int count = 0;
    std::optional<Interval> trailing;  // the last, if nothing but a moment on the CPU has followed it
    bool follows_commit = false;
  };

  [[nodiscard]] bool is_idle_in(const ThreadSpan& span) const;
  void on_idle(Interval time);
  void note_sleep(const ThreadSpan& span);
  [[nodiscard]] std::optional<Instant> start_of_pause(const Work& work) const;
  void blur(Work& work);
  void finish(Work work);
  void abandon(Instant time);

  Accountant& books_;
  Tid thread_;
  Instant alive_at_;
  Turns turns_{thread_,
               alive_at_,
               {[this](Work work) { finish(std::move(work)); },
                [this](Interval time) { return books_.is_real_work(thread_, time); }}};
  std::optional<QueueFollower> follower_;
  bool is_sampled_ = false;  // its hooks are suspended
  Instant woke_in_poll_;
  std::optional<Instant> unseen_until_;  // it may have taken what arrived by then, with no hook event
  Sleeps sleeps_;
  bool last_turn_ended_asleep_ = false;
  Duration last_turn_{};
  bool has_committed_ = false;  // since its last other call
  std::uint64_t most_in_hand_ = 1;
};

}  // namespace whylag::analysis
