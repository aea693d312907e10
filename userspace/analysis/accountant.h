#pragma once

#include "analysis/partitions/accounts.h"
#include "analysis/partitions/assessment.h"
#include "analysis/tasks/gathering.h"
#include "analysis/tasks/stints.h"
#include "analysis/waits/backoffs.h"
#include "analysis/window/period.h"

namespace whylag::analysis {

// Keeps one consumer's books. Hooks, queue samples and the wire all tell it the same things: what a handler is doing,
// and which records are finished.
class Accountant {
 public:
  explicit Accountant(Context& shared) : context(shared) { restart_rate(context.period_start); }

  void book(Tid handler, Interval time, Reason reason, std::uint64_t count = 0);
  // The handler's time has been booked up to the work's end.
  void finish(Work work);
  // It is not listed: stalls are found apart from such estimates.
  void finish_estimated(const Work& work);
  // Only counts the work's records and moves past them, for work whose end was not seen.
  void pass(const Work& work);
  // Times the records that were held back until their stint or their batch should end, as far as that is known now.
  void time_held_back(Instant now, bool is_last);
  void note_progress(Tid handler, Instant time);
  // What was finished so far says nothing of how fast the rest will be.
  void restart_rate(Instant time);
  // A commit has brought the count of a pool that is never free up to date.
  void note_counted_by_commit(Instant time);
  // At the end of a period: of the offsets that are finished.
  const Rate& rate_at(Instant now);

  [[nodiscard]] bool is_slow(Interval time) const { return time.length() >= context.thresholds().slow; }
  // More than copying a record or handing it on, apart from the time in which it was kept from running.
  [[nodiscard]] bool is_real_work(Tid handler, Interval time) const;
  // Its time, with what has yet to be booked as `unknown`.
  [[nodiscard]] Tally time_of(Tid handler, Interval time) const;
  [[nodiscard]] SlowWork describe(Work work) const;
  // Of a record that was `created` then, and `taken` over that time. `in_client` is what it waits for once it is
  // fetched, while its handler is idle.
  [[nodiscard]] Waits waits_of(const Record& record, Tid handler, Instant created, Interval taken,
                               Reason in_client) const;
  // With no handler: when all were last caught up, and when any got on.
  [[nodiscard]] Progress progress(std::optional<Tid> handler) const;

  Context& context;
  InFlight in_flight{context.settings.room_for_records};
  Accounts accounts{context, in_flight};
  Rebalances rebalances;
  Gathering gathering;
  Stints stints{context};
  Period period{context};
  Backoffs backoffs{context.exchanges, period.totals};
  std::map<Tid, Progress> handlers;
  Instant active_at;                       // when it last fetched, or finished a record
  Instant overlapped_at = Instant::min();  // when its pool last had several waits at once
  bool are_batches_marked = false;         // so what waits while its handlers are idle waits for a batch to fill
  std::optional<Precision> precision;      // the coarsest in the period

 private:
  void time(const Record& record, const Work& work, std::optional<Instant> gathered_until = {});
  [[nodiscard]] Work written_in(Interval flush, Interval held, Work work) const;
  [[nodiscard]] Instant fetched_by(const Record& record, Instant taken) const;
  [[nodiscard]] Interval move_of(const TopicPartition& partition, Instant taken) const;
  // Offsets that hold no record are passed without any work.
  [[nodiscard]] Offset passed() const { return finished_ + accounts.overview().undelivered_offsets; }

  std::deque<Work> untimed_;             // a pool's, and those that may only have put their records aside
  std::optional<bool> has_missed_work_;  // before the first that was timed
  Offset finished_ = 0;
  Rate rate_;
  Rate rate_by_commits_;
  Instant counted_at_;
  Duration between_counts_{};
};

}  // namespace whylag::analysis
