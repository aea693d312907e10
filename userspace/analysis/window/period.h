#pragma once

#include "analysis/context.h"
#include "analysis/waits/timeline.h"
#include "analysis/window/latencies.h"
#include "analysis/window/profile.h"
#include "analysis/window/slow_works.h"

namespace whylag::analysis {

// A record's life, cut where what it waited for changes.
struct RecordWaits {
  // What it means for a record to wait while its handler is idle.
  enum class Idling : std::uint8_t { unfetched, held_by_client, batching, moving, unseen };
  struct Part {
    Interval time;
    Idling idling = Idling::unfetched;
    std::optional<Reason> reason = {};  // where the handler has no bearing on it
  };

  std::vector<Part> parts;
  Delay delay = Delay::unknown;  // of the part that is `unfetched`
};

// One consumer's totals for one period. The handlers' timelines outlive it, for the records that are still waiting.
class Period {
 public:
  explicit Period(Context& context) : context_(context), heatmap_{context.settings.start.monotonic} {}

  void book(Tid handler, const Segment& segment);
  void count(const Record& record);
  void time(const Record& record, const Work& work, const RecordTiming& timing, const RecordWaits& waits);
  // A late record that is not finished. With no handler, any may be the one.
  void add_waiting(std::optional<Tid> handler, const RecordWaits& waits);
  void add_call(Reason peer, Duration time);
  void add_sample(Cause cause, const Stack& stack) { profile_.add(cause, stack); }
  void add_slow_work(SlowWork work) { slow_works_.add(std::move(work)); }
  Totals& totals() { return totals_; }

  // With no handler, the mean of all.
  [[nodiscard]] Tally time_of(std::optional<Tid> handler, Interval interval) const;
  [[nodiscard]] std::vector<Step> steps_of(Tid handler, Interval interval) const;
  [[nodiscard]] Instant booked_until(Tid handler) const;

  // Fills in the report, and begins the next period.
  void end(ConsumerReport& report, Instant now, std::vector<SlowWork> in_progress);
  void relabel(const std::map<Reason, Reason>& retired);

 private:
  using Idling = RecordWaits::Idling;
  struct Topic {
    std::size_t number = 0;
    Duration budget{};
    TopicTotals totals;
    // Of the records in time, and of the late ones.
    std::array<Tally, 2> apart_from_handler;
    std::array<std::map<Delay, Span>, 2> delays;
  };

  static std::size_t layer_of(const Topic& topic, bool is_late, Idling idling);
  Topic& topic_of(const Record& record);
  [[nodiscard]] Reason reason_for(Idling idling, Delay delay) const;
  [[nodiscard]] Tally waits_of(const Topic& topic, bool is_late) const;
  void report_handlers(ConsumerReport& report, Instant now) const;
  void report_latency(ConsumerReport& report) const;

  Context& context_;
  std::map<Tid, Timeline> timelines_;
  std::map<std::string, Topic> topics_;
  std::map<Reason, Buckets> calls_;
  Tally waiting_;
  Totals totals_;
  Heatmap heatmap_;
  SlowWorks slow_works_;
  Profile profile_;
};

}  // namespace whylag::analysis
