#pragma once

#include "analysis/context.h"
#include "analysis/waits/timeline.h"
#include "analysis/window/latencies.h"
#include "analysis/window/profile.h"
#include "analysis/window/slow_works.h"
#include "analysis/work.h"

namespace whylag::analysis {

// A part of a record's life. It inherits the causes of its handler's time, but for the time in which that was idle.
struct Waiting {
  Interval time;
  Reason if_idle;
  bool is_apart = false;  // the handler has no bearing on it, so all of it is `if_idle`
};
using Waits = std::vector<Waiting>;

// One consumer's totals for one period. The handlers' timelines outlive it, for the records that are still waiting.
class Period {
 public:
  explicit Period(Context& context) : context_(context) {}

  void book(Tid handler, Interval time, Reason reason, std::uint64_t count = 0);
  // Only for that task's own row.
  void book_task(Tid task, Interval time, Reason reason) {
    open_bounded(tasks_, task, kMostHandlers).add(reason, time.length());
  }
  // What was `before` in that time has turned out to be `after`. Earlier periods have been reported as they were.
  void rebook(Tid handler, Interval time, Reason before, Reason after);
  void count(const Record& record);
  void time(const Record& record, const Work& work, const Waits& waits);
  void add_untimed(std::uint64_t records) { totals.untimed_records += records; }
  // A late record that is not finished. With no handler, any may be the one.
  void add_waiting(std::optional<Tid> handler, const Waits& waits);
  void add_call(Reason peer, Duration time, std::uint64_t count = 1) {
    open_bounded(calls_, peer, kMostPeers).add(time, count);
  }

  [[nodiscard]] bool has_task(Tid task) const { return tasks_.contains(task); }
  // With no handler, the mean of all.
  [[nodiscard]] Tally time_of(std::optional<Tid> handler, Interval time) const;
  [[nodiscard]] const Timeline& timeline_of(Tid handler) const;
  [[nodiscard]] Instant booked_until(Tid handler) const { return timeline_of(handler).end(); }

  // Fills in the report, and begins the next period.
  void end(ConsumerReport& report, Instant now, std::vector<SlowWork> in_progress);
  Totals totals;
  SlowWorks slow_works;
  Profile profile;
  Tally background;

 private:
  struct Handler {
    Timeline timeline{8192};
    Instant listed_until = Instant::max();
  };
  struct Topic {
    TopicTotals totals;
    Tally in_time;
    Tally late;
  };

  void report_latency(ConsumerReport& report);

  Context& context_;
  std::map<Tid, Handler> handlers_;
  std::map<std::string, Topic> topics_;
  std::map<Reason, Buckets> calls_;
  std::map<Tid, Tally> tasks_;
  Tally handler_time_;
  Tally waiting_;
  Heatmap heatmap_{context_.settings.start.monotonic};
};

}  // namespace whylag::analysis
