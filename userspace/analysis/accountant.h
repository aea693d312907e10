#pragma once

#include "analysis/partitions/accounts.h"
#include "analysis/partitions/rebalances.h"
#include "analysis/tasks/gathering.h"
#include "analysis/window/period.h"

namespace whylag::analysis {

// Keeps one consumer's books. Hooks, queue samples and the wire all tell it the same things: what a handler is doing,
// and which records are finished.
class Accountant {
 public:
  explicit Accountant(Context& context) : context_(context), accounts_(context), period_(context) {}

  void book(Tid handler, const Segment& segment);
  // The handler's time has been booked up to the work's end.
  void finish(Work work);
  // It is not listed: stalls are found apart from such estimates.
  void finish_estimated(const Work& work);
  // Only counts the work's records and moves past them, for work whose end was not seen.
  void pass(const Work& work);
  // Until then the handler had nothing to do.
  void note_caught_up(Tid handler, Instant time) { progress_of(handler).caught_up_at = time; }
  void note_progress(Tid handler, Instant time);
  void forget_handler(Tid handler) { handlers_.erase(handler); }

  [[nodiscard]] bool is_slow(Interval time) const { return time.end - time.begin >= context_.thresholds().slow; }
  // Leaves out the time in which it was kept from running.
  [[nodiscard]] Span own_time(Tid handler, Interval time) const;
  // Its time, with what has yet to be booked as `unknown`.
  [[nodiscard]] Tally time_of(Tid handler, Interval time) const;
  [[nodiscard]] SlowWork describe(Work work) const;
  // `created` is the record's origin, and `taken` when its own work began.
  [[nodiscard]] RecordWaits waits_of(const Record& record, Tid handler, Instant created, Interval taken,
                                     bool is_batch) const;

  struct Progress {
    Instant caught_up_at = Instant::min();
    Instant progressed_at = Instant::min();
  };
  // With no handler: when all were last caught up, and when any got on.
  [[nodiscard]] Progress progress(std::optional<Tid> handler) const;
  [[nodiscard]] std::optional<double> finished_per_second(Instant now) const;
  [[nodiscard]] Instant rates_start() const { return rate_start_.time; }
  // What was finished so far was counted all at once, and says nothing of how fast.
  void restart_rate(Instant time) { rate_start_ = next_rate_start_ = {finished_, time}; }
  void end_period(Instant now);

  [[nodiscard]] Context& context() const { return context_; }
  Accounts& accounts() { return accounts_; }
  [[nodiscard]] const Accounts& accounts() const { return accounts_; }
  InFlight& in_flight() { return accounts_.in_flight(); }
  [[nodiscard]] const InFlight& in_flight() const { return accounts_.in_flight(); }
  Rebalances& rebalances() { return rebalances_; }
  [[nodiscard]] const Rebalances& rebalances() const { return rebalances_; }
  Gathering& gathering() { return gathering_; }
  Period& period() { return period_; }
  [[nodiscard]] const Period& period() const { return period_; }
  [[nodiscard]] Instant last_worked() const { return last_worked_; }

 private:
  struct Count {
    std::uint64_t offsets = 0;
    Instant time;
  };

  Progress& progress_of(Tid handler) { return handlers_[handler]; }
  void time(const Record& record, const Work& work);

  Context& context_;
  Accounts accounts_;
  Rebalances rebalances_;
  Gathering gathering_;
  Period period_;
  std::map<Tid, Progress> handlers_;
  Instant last_worked_ = Instant::min();
  std::uint64_t finished_ = 0;
  std::uint64_t undelivered_ = 0;
  Instant counted_at_;
  Duration between_counts_{};
  Count rate_start_{0, context_.period_start};
  Count next_rate_start_ = rate_start_;
};

}  // namespace whylag::analysis
