#pragma once

#include <deque>

#include "analysis/recent_share.h"
#include "analysis/waits/reasons.h"
#include "analysis/work.h"

namespace whylag::analysis {

// An application may put records aside and write them out together later, and they are not finished until then. That
// looks like a handler that ignores most records, so it takes more to be sure: a write that no record set off, a call
// for each record, or even rounds that end in commits.
class Gathering {
 public:
  // Records that have come to the application.
  void on_records(Instant time, std::uint64_t count);
  // What a handler does, apart from its commits and its client's traffic.
  void on_time(Interval time, Cause cause, std::uint64_t count);
  void on_commit(Instant time);
  // Its work on the records so far may have gone unseen.
  void forget_round() { round_ = {}; }
  // Behind TLS they look alike. Returns whether it follows work.
  bool on_commit_or_heartbeat(Instant time);

  // The write that has finished a record which came then, if records are gathered and it has been made.
  [[nodiscard]] std::optional<Interval> flush_after(Instant came, Instant now);
  // Whether what follows may yet show such a record to have been gathered.
  [[nodiscard]] bool is_undecided(Instant came, Instant now);
  [[nodiscard]] bool may_hold_records() const {
    return round_.records > 0 || (burst_ && burst_->calls < burst_->round.records);
  }
  [[nodiscard]] bool is_established() const { return sure_.is_majority(); }
  [[nodiscard]] bool is_suspected(Instant now) const;
  // How long records may wait for a batch that is too small to be sure of. Zero unless its calls or commits come by the
  // clock, soon after the records.
  [[nodiscard]] Duration usual_lingering() const;

 private:
  struct Round {
    std::uint64_t records = 0;
    Interval came;  // from the first to the last
  };
  // Work with no pause in it.
  struct Burst {
    Interval time;
    Round round;
    std::uint64_t calls = 0;
    int commits_before = 0;
    bool has_io = false;
    bool is_committed = false;
    Instant busy_until = {};  // with what it computes between its calls
  };

  void add_work(Interval time, bool is_io, std::uint64_t calls);
  void note_response(Instant time);
  void end_burst_before(Instant time);
  void add_flush(const Burst& burst, bool is_committed_first);
  [[nodiscard]] Duration patience() const;

  Round round_;
  Interval run_;  // on the CPU, with no pause
  Duration computed_{};
  std::optional<Burst> burst_;
  std::deque<Burst> flushes_;    // the bursts that records had waited for
  std::deque<Interval> writes_;  // all since the first of those
  int commits_ = 0;              // since the last burst
  RecentShare sure_;             // by records, as is the next
  RecentShare even_;
  RecentShare committed_at_once_;  // of the times that records came, before the next
  Instant came_at_;
  bool has_uncommitted_ = false;
  std::optional<Interval> unanswered_;  // when the records came that no call or commit has followed
  RecentShare lingering_;
  RecentShare lingered_seconds_;
};

}  // namespace whylag::analysis
