// What one consumer's time and records come to.
#include <algorithm>

#include "ledger/consumer.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kTrackSteps = 8192;
constexpr std::size_t kFewestTrackSteps = 256;
constexpr std::size_t kTrackStepsOfPeriod = 2;

}  // namespace

// What the partition's handler was doing; where that is not known, the mean of all handlers.
Tally Consumer::activity_between(Instant begin, Instant end, const TopicPartition& partition,
                                 std::span<const Work* const> in_hand) const {
  std::optional<Tid> handler = progress_.handler_of(partition);
  for (const Work* work : in_hand) {
    if (std::ranges::count(work->records, partition, &Record::partition) > 0) handler = work->handler;
  }
  Tally activity;
  for (const auto& [tid, timeline] : timelines_) {
    if (!handler) activity.add(timeline.between(begin, end), 1 / static_cast<double>(timelines_.size()));
    if (handler != tid) continue;
    activity.add(timeline.between(begin, end));
    if (surroundings_.settings.is_periodic)
      activity.add(Reason::unknown, end - std::clamp(timeline.end(), std::min(begin, end), end));
  }
  activity.relabel(Reason::idle, Reason::delivery);
  return activity;
}

// A record that waits while the handler is idle is waiting to be delivered, or for its partition to be moved.
Tally Consumer::inherited_by(const Topic& topic, bool is_late) const {
  Tally waited;
  for (const auto& [handler, timeline] : timelines_) waited.add(timeline.layer(topic.layer(is_late, true)));
  waited.relabel(Reason::idle, Reason::rebalance);
  for (const auto& [handler, timeline] : timelines_) waited.add(timeline.layer(topic.layer(is_late, false)));
  waited.relabel(Reason::idle, Reason::delivery);
  return waited;
}

// In the proportions in which they delayed the records.
void Consumer::name_delays(Tally& waited, bool is_late) const {
  const auto& delays = delays_.at(is_late ? 1 : 0);
  Span all{};
  for (const auto& [delay, time] : delays) all += time;
  if (all <= Span::zero()) return;
  const Span delivery = waited.of(Reason::delivery);
  waited.remove(Reason::delivery);
  for (const auto& [delay, time] : delays) {
    waited.add(surroundings_.reasons.find(Cause::delivery, std::string{name_of(delay)}), delivery * (time / all));
  }
}

void Consumer::report_latency(ConsumerReport& report, Instant now, std::span<const Work* const> in_hand) const {
  const Reasons& reasons = surroundings_.reasons;
  Tally all;
  Tally late;
  for (const auto& [name, topic] : topics_) {
    TopicTotals totals = topic.totals;
    for (const bool is_late : {false, true}) {
      const Tally waited = inherited_by(topic, is_late);
      for (const auto& [reason, amount] : waited.amounts()) totals.causes[reasons.cause_of(reason)] += amount.time;
      (is_late ? late : all).add(waited);
    }
    // What was finished before a topic's name was learnt is under its ID.
    add_totals(report.totals.topics[surroundings_.logs.named({name, 0}).topic], totals);
  }
  name_delays(all, false);
  name_delays(late, true);
  all.add(late);
  late.remove(Reason::before_window);

  Tally waiting;
  for (const PartitionLag& lag : report.partitions) {
    if (lag.age && *lag.age > surroundings_.settings.thresholds.budget_of(lag.partition.topic)) {
      waiting.add(activity_between(now - *lag.age, now, lag.partition, in_hand));
    }
  }
  name_delays(waiting, true);

  const auto count = static_cast<double>(std::max<std::uint64_t>(report.totals.timed_records(), 1));
  report.totals.late_time = reasons.list(late, count);
  report.totals.waiting_time = reasons.list(waiting);
  report.totals.estimated_records = estimated_records_;
  report.evidence.records_from_the_future = records_from_the_future_;
  report.evidence.clock_skew = clock_skew_;
  summarise_latency(report, reasons.list(all, count), heatmap_);
}

void Consumer::report_handlers(ConsumerReport& report, Instant now) const {
  const Reasons& reasons = surroundings_.reasons;
  const bool is_periodic = surroundings_.settings.is_periodic;
  const Interval window{is_periodic ? surroundings_.period_start : surroundings_.settings.start.monotonic, now};
  Tally handler_time;
  for (const auto& [handler, timeline] : timelines_) {
    if (is_periodic && timeline.end() < window.begin - surroundings_.settings.thresholds.stuck_after) continue;
    handler_time.add(timeline.totals());
    const std::size_t most =
        is_periodic ? kTrackStepsOfPeriod : std::max(kTrackSteps / timelines_.size(), kFewestTrackSteps);
    report.tracks.push_back({handler, timeline.steps(window, most, reasons)});
  }
  report.handlers = report.tracks.size();
  report.handler_time = reasons.list(handler_time);
  for (const auto& [call, buckets] : calls_)
    report.totals.calls.push_back({reasons.target_of(call), reasons.kind_of(call), buckets});
  profile_.complete(report);
}

void Consumer::report_work(ConsumerReport& report, Instant now, std::span<const Work* const> in_hand) const {
  report.records = report.totals.records();
  std::vector<SlowWork> in_progress;
  for (const Work* held : in_hand) {
    if (held->handler == kWholeProcess) continue;
    Work work = *held;
    if (surroundings_.settings.is_periodic) {
      const Span unsettled = std::max(now - work.start - work.causes.total(), Span::zero());
      report.totals.unsettled += std::chrono::round<Duration>(unsettled);
      work.causes.add(Reason::unknown, unsettled);
      work.end = now;
    } else if (!work.is_unmarked) {
      *report.records += count_of(work.records);
    }
    if (!is_slow(work)) continue;
    in_progress.push_back(describe(std::move(work)));
    in_progress.back().in_progress = true;
    if (held->is_unmarked) glimpses_.set_ranges(in_progress.back());
  }
  if (!surroundings_.settings.is_periodic)
    std::ranges::move(glimpses_.waiting_stalls(), std::back_inserter(in_progress));
  report.slow_work = slow_works_.list(std::move(in_progress));
}

ConsumerReport Consumer::report(Instant now, std::span<const Work* const> held,
                                std::span<const TopicPartition> also_fetched) const {
  std::vector<const Work*> in_hand;
  std::deque<Work> estimates;
  for (const Work* work : held) {
    if (work->is_unmarked) {
      estimates.push_back(*work);
      estimates.back().records = glimpses_.in_hand(work->handler);
      work = &estimates.back();
    }
    if (!work->records.empty()) in_hand.push_back(work);
  }

  ConsumerReport report;
  report.group = group_;
  report.client_ids.assign(client_ids_.begin(), client_ids_.end());
  report.commit_failures = commit_failures_;
  report.evidence.other_group = kind_;
  report.precision = takes_batches_ ? Precision::batch : Precision::record;
  if (was_glimpsed_) report.precision = Precision::range;
  report.rebalances = rebalances_.list(now);

  Standing standing = progress_.standing(now, in_hand, also_fetched, rebalances_.last_finished_before(now));
  report.partitions = std::move(standing.partitions);
  report.evidence.rates = standing.rates;
  report.evidence.has_no_partitions = progress_.has_empty_assignment();
  if (standing.stalled_since && standing.stalled_at) {
    const Tally activity = activity_between(*standing.stalled_since, now, standing.stalled_at->partition, in_hand);
    report.evidence.stall = {now - *standing.stalled_since, standing.stalled_at, surroundings_.reasons.list(activity)};
  }
  report_handlers(report, now);
  report_latency(report, now, in_hand);
  report_work(report, now, in_hand);
  return report;
}

}  // namespace whylag::ledger
