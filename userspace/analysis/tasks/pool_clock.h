#pragma once

#include "analysis/accountant.h"
#include "analysis/tasks/stakes.h"

namespace whylag::analysis {

// The time of a consumer whose records may be anywhere among its tasks. Each instant is split equally among the threads
// at work and the calls outstanding.
class PoolClock {
 public:
  // A thread's run of work, from when it last made a call or had nothing to do.
  struct Run {
    Interval time;
    Reason reason = reason::cpu;
    Stake stake = Stake::working;
    Tally causes = {};
    bool is_followed = false;  // as a worker's operation, so that the rest of the process may be quiescent beside it
  };

  PoolClock(Accountant& books, Instant start) : books_(books), now_(start) {}

  [[nodiscard]] Instant now() const { return now_; }
  Run& add(const ThreadSpan& span, Stake stake);
  void lose_track_until(Instant end);

  // When something that is known of next changes, if that is before `limit`.
  Instant next_change(Instant limit);
  // Books the time up to `end`. If nothing is at work or held, that goes to `unseen_wait`.
  void spend(Instant end, Reason unseen_wait);

  // No thread is at work or held, except as a worker's operation.
  [[nodiscard]] bool is_quiescent() const;
  [[nodiscard]] bool is_blind() const { return now_ < blind_until_; }
  [[nodiscard]] std::optional<Instant> stopped_since() const { return stopped_since_; }

  std::map<Tid, Run> runs;
  std::map<CallId, Call> calls;

 private:
  [[nodiscard]] std::optional<Reason> overriding_reason() const;
  [[nodiscard]] Reason reason_with_none_at_work(Reason unseen_wait) const;

  Accountant& books_;
  Instant now_;
  std::vector<Reason> shares_;
  bool is_in_gc_ = false;
  Instant blind_until_;
  std::optional<Instant> stopped_since_;
};

}  // namespace whylag::analysis
