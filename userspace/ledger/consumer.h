#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "ledger/glimpses.h"
#include "ledger/latencies.h"
#include "ledger/profile.h"
#include "ledger/progress.h"
#include "ledger/rebalances.h"
#include "ledger/slow_works.h"
#include "ledger/timeline.h"

namespace whylag::ledger {

// One process in one group: its handlers' time, its records' latency, its lag and its rebalances.
class Consumer {
 public:
  Consumer(Surroundings& surroundings, std::optional<std::string> group)
      : surroundings_(surroundings), group_(std::move(group)), progress_(surroundings) {}

  // `history` is what the thread did before it was known to be a handler.
  void add_handler(Tid handler, const Timeline& history);
  void account(Tid handler, const Segment& segment);
  // The handler's time has been accounted for up to the work's end.
  void finish(const Work& work);
  // Only counts the work's records and moves past them, for work whose end was not seen.
  void advance(const Work& work);
  // Without hooks, finishing times are estimates, and stalls are found apart from them.
  void finish_estimated(const Work& work);
  void add_stall(Tid handler, SlowWork stall) { slow_works_.add(handler, std::move(stall)); }
  void found_empty(Instant time) { progress_.found_empty(time); }
  void add_call(Reason call, Duration time);
  void add_sample(Cause cause, const Stack& stack) { profile_.add(cause, stack); }
  // While a handler's marks are suspended. The head of its queue moved during `busy`, and not during a stretch.
  void suspend_marks(Tid handler) { glimpses_.begin(handler, most_in_hand_); }
  void finish_stretch(const Work& work);
  void on_head(Tid handler, const std::optional<Record>& head, Interval busy);
  void on_idle(Tid handler, Interval busy);
  void on_marked(Tid handler, const Record& record, Interval busy);

  // Forgets what has been counted, and keeps what is known.
  void restart(Instant now, const std::map<Reason, Reason>& retired);

  void set_group(std::string group) { group_ = std::move(group); }
  void add_client_id(const std::string& client_id);
  void add_commit_failure(const std::string& error) { ++commit_failures_[error]; }
  void set_kind(GroupKind kind) { kind_ = kind; }

  [[nodiscard]] const std::optional<std::string>& group() const { return group_; }
  [[nodiscard]] bool has_client_id(const std::string& client_id) const { return client_ids_.contains(client_id); }
  [[nodiscard]] bool has_handlers() const { return !timelines_.empty(); }
  [[nodiscard]] bool has_had_records() const { return records_ever_ > 0; }
  // Less the waits for other threads.
  [[nodiscard]] Span own_time_on_records() const;
  // Its handlers do next to nothing with a record: no I/O, and under a millisecond of anything else.
  [[nodiscard]] bool only_dispatches() const;
  Progress& progress() { return progress_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  Rebalances& rebalances() { return rebalances_; }

  [[nodiscard]] ConsumerReport report(Instant now, std::span<const Work* const> held,
                                      std::span<const TopicPartition> also_fetched) const;

 private:
  struct Topic {
    [[nodiscard]] std::size_t layer(bool is_late, bool in_transit) const {
      return 4 * number + (is_late ? 2U : 0U) + (in_transit ? 1U : 0U);
    }

    std::size_t number = 0;
    Duration budget{};
    TopicTotals totals;
  };

  Topic& topic_of(const Record& record);
  void finish_glimpsed(const std::vector<Work>& works, Instant now);
  void follow(const Work& work);
  void follow(const Record& record, const Work& work, Timeline& timeline);
  // The part of a record's wait in which its partition was being moved, if there was one.
  [[nodiscard]] Interval time_in_transit(const TopicPartition& partition, Instant created, Instant taken) const;
  [[nodiscard]] bool is_slow(const Work& work) const {
    return work.end - work.start >= surroundings_.settings.thresholds.slow;
  }
  void name_delays(Tally& waited, bool is_late) const;
  [[nodiscard]] SlowWork describe(Work work) const;
  [[nodiscard]] Tally activity_between(Instant begin, Instant end, const TopicPartition& partition,
                                       std::span<const Work* const> in_hand) const;
  [[nodiscard]] Tally inherited_by(const Topic& topic, bool is_late) const;
  void report_handlers(ConsumerReport& report, Instant now) const;
  void report_work(ConsumerReport& report, Instant now, std::span<const Work* const> in_hand) const;
  void report_latency(ConsumerReport& report, Instant now, std::span<const Work* const> in_hand) const;

  Surroundings& surroundings_;
  std::optional<std::string> group_;
  std::set<std::string> client_ids_;
  std::map<std::string, std::uint64_t> commit_failures_;
  std::optional<GroupKind> kind_;
  std::map<Tid, Timeline> timelines_;
  Progress progress_;
  Glimpses glimpses_{surroundings_, progress_};
  Rebalances rebalances_;
  std::map<std::string, Topic> topics_;
  std::map<Reason, Buckets> calls_;
  Heatmap heatmap_{surroundings_.settings.start.monotonic};
  SlowWorks slow_works_;
  Profile profile_;
  // The waiting of records before they arrived, by what delayed them: of those in time, and of the late ones.
  std::array<std::map<Delay, Span>, 2> delays_;
  Tally time_on_records_;
  std::uint64_t records_ever_ = 0;
  std::uint64_t estimated_records_ = 0;
  std::uint64_t records_from_the_future_ = 0;
  Duration clock_skew_{};
  std::uint64_t most_in_hand_ = 1;
  bool takes_batches_ = false;
  bool was_glimpsed_ = false;
};

}  // namespace whylag::ledger
