#pragma once

#include "analysis/recent_share.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// Learns what the threads are that a process starts as records come. One that is started for a record is never woken
// for one, so only the starts show that it is a worker. One that is started only now and then may be anything.
class StartedThreads {
 public:
  // By how those before it ended.
  enum class Lifetime : std::uint8_t { not_started_for_record, unknown, one_record };

  // `records` have come so far, here and below. Those before an answer are no new thread's.
  void on_answer(std::uint64_t records) { records_given_out_ = records; }
  // A thread that was last given records at `fed_at` has started another.
  Lifetime on_started(Instant time, Instant fed_at, std::uint64_t records);
  void on_ended(bool has_idled) { ended_with_record_.vote(!has_idled); }
  // One has done more than sleep.
  void on_work() { do_work_ = true; }
  void forget_old(Instant now);

  [[nodiscard]] bool are_workers() const { return for_records_ >= kFewestToTell; }
  [[nodiscard]] bool may_be_timers() const { return !do_work_; }

 private:
  static constexpr int kFewestToTell = 3;

  int for_records_ = 0;
  std::uint64_t records_given_out_ = 0;  // those before the last answer, and one for each thread started since
  Instant last_started_ = Instant::min();
  RecentShare ended_with_record_;
  bool do_work_ = false;
};

}  // namespace whylag::analysis
