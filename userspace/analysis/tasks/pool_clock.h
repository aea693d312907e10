#pragma once

#include <map>

#include "analysis/accountant.h"
#include "analysis/journal.h"

namespace whylag::analysis {

// What a thread's wait means for the consumer that it works for.
enum class Stake : std::uint8_t {
  none,
  working,
  held,      // it has a record, and waits for something that may be counted elsewhere
  possible,  // it may be held, or idle
};

// The time of a consumer whose records may be anywhere among its tasks. Each instant is split equally among the threads
// at work and the calls outstanding.
class PoolClock {
 public:
  // A thread's run of work, from when it last made a call or had nothing to do.
  struct Run {
    Interval time;
    Reason reason = Reason::cpu;
    Stake stake = Stake::working;
    Tally causes = {};
    bool is_followed = false;  // as a worker's operation, so that the rest of the process may go still beside it
  };
  struct OpenCall {
    Reason peer = Reason::unknown;
    bool is_commit = false;
  };

  PoolClock(Accountant& books, Instant start) : books_(books), now_(start) {}

  [[nodiscard]] Instant now() const { return now_; }
  Run& add(const ThreadSpan& span, Stake stake);
  void begin_call(CallId id, OpenCall call) { calls_[id] = call; }
  bool end_call(CallId id) { return calls_.erase(id) > 0; }
  void pause_until(Instant end) { paused_until_ = std::max(paused_until_, end); }
  void lose_track_until(Instant end);

  // When something that is known of next changes, if that is before `limit`.
  [[nodiscard]] Instant next_change(Instant limit) const;
  // Books the time up to `end`. With nothing at work it is idle, unless the consumer `is_held_up`.
  void spend(Instant end, bool is_held_up);

  std::map<Tid, Run>& runs() { return runs_; }
  [[nodiscard]] const std::map<Tid, Run>& runs() const { return runs_; }
  [[nodiscard]] bool has_call(CallId id) const { return calls_.contains(id); }
  // No thread is at work or held, except as a worker's operation.
  [[nodiscard]] bool is_still() const;
  [[nodiscard]] bool is_blind() const { return now_ < blind_until_; }
  [[nodiscard]] std::optional<Instant> stopped_since() const { return stopped_since_; }

 private:
  [[nodiscard]] std::optional<Reason> overriding_reason() const;
  [[nodiscard]] Reason reason_with_none_at_work(bool is_held_up) const;

  Accountant& books_;
  Instant now_;
  std::map<Tid, Run> runs_;
  std::map<CallId, OpenCall> calls_;
  std::vector<std::pair<Reason, std::int64_t>> shares_;
  Instant paused_until_;
  Instant blind_until_;
  std::optional<Instant> stopped_since_;
};

}  // namespace whylag::analysis
