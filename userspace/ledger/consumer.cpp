#include "ledger/consumer.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kHandlerSlices = 8192;
constexpr std::size_t kMostHandlers = 1024;
constexpr std::size_t kMostWorkSteps = 40;
constexpr std::size_t kFewestTrackSteps = 256;
constexpr std::size_t kMostClientIds = 64;
// After an assignment the client must still ask for its offsets and fetch, behind any long poll in flight.
constexpr Duration kRestartTime = 2s;
constexpr Duration kDispatchTime = 1ms;

constexpr std::size_t layer_of(bool is_late, bool in_transit) { return (is_late ? 2U : 0U) + (in_transit ? 1U : 0U); }

// A record that waits while the handler is idle is waiting to be delivered, or for its partition to be moved.
Tally inherited(const std::array<Tally, Timeline::kLayers>& layers, bool is_late) {
  Tally waited = layers.at(layer_of(is_late, true));
  waited.relabel(Reason::idle, Reason::rebalance);
  waited.add(layers.at(layer_of(is_late, false)));
  waited.relabel(Reason::idle, Reason::delivery);
  return waited;
}

}  // namespace

void Consumer::add_handler(Tid handler, const Timeline& history) {
  if (timelines_.size() < kMostHandlers)
    timelines_.try_emplace(handler, history).first->second.allow_slices(kHandlerSlices);
}

void Consumer::add_client_id(const std::string& client_id) {
  if (!client_id.empty() && client_ids_.size() < kMostClientIds) client_ids_.insert(client_id);
}

void Consumer::account(Tid handler, const Segment& segment) {
  const auto found = timelines_.find(handler);
  if (found == timelines_.end()) return;
  Segment rest = segment;
  if (segment.reason == Reason::idle) {
    for (const Interval pause : rebalances_.pauses_within({segment.begin, segment.end})) {
      const Instant begin = std::clamp(pause.begin, rest.begin, pause.end);
      found->second.append({rest.begin, begin, Reason::idle});
      found->second.append({begin, pause.end, Reason::rebalance});
      rest.begin = pause.end;
    }
  }
  found->second.append(rest);
}

void Consumer::finish(const Work& work) {
  follow(work);
  if (is_slow(work)) slow_works_.add(work.handler, describe(work));
  time_on_records_.add(work.causes);
  advance(work);
}

void Consumer::finish_estimated(const Work& work) {
  follow(work);
  advance(work);
}

void Consumer::follow(const Work& work) {
  const auto timeline = timelines_.find(work.handler);
  if (timeline == timelines_.end()) return;
  for (const Record& record : work.records) follow(record, work, timeline->second);
}

void Consumer::advance(const Work& work) {
  records_ += work.records.size();
  takes_batches_ |= work.records.size() > 1 && (!work.looped_over || is_slow(work));
  for (const Record& record : work.records) {
    progress_.finish(record, work, rebalances_.last_finished_before(work.start));
    surroundings_.logs.release_before(record.partition, record.offset);
  }
}

void Consumer::follow(const Record& record, const Work& work, Timeline& timeline) {
  const PartitionLog* log = surroundings_.logs.find(record.partition);
  const PartitionLog::Batch* batch = log == nullptr ? nullptr : log->batch_at(record.offset);
  const FetchedRecord* fetched = log == nullptr ? nullptr : log->record_at(record.offset);
  const auto timestamp = record.timestamp || fetched == nullptr ? record.timestamp : fetched->timestamp;
  if (!timestamp) return;

  Journey journey{surroundings_.settings.instant_of(*timestamp), record.arrived, work.start, work.end};
  if (!journey.arrived && batch != nullptr && batch->arrived <= work.start) journey.arrived = batch->arrived;
  if (const Instant first_seen = journey.arrived.value_or(work.start); journey.created > first_seen) {
    ++records_from_the_future_;
    clock_skew_ = std::max(clock_skew_, journey.created - first_seen);
    journey.created = first_seen;
  }
  latencies_.add(record.partition.topic, journey, surroundings_.settings.start.monotonic);
  slow_works_.count_delayed(work.handler, journey.created);

  const bool is_late = work.end - journey.created > surroundings_.settings.thresholds.budget_of(record.partition.topic);
  const Instant waiting_since = std::max(journey.created, surroundings_.settings.start.monotonic);
  if (journey.arrived > waiting_since)
    delays_.at(is_late ? 1 : 0)[batch != nullptr ? batch->content.delay : record.delay] +=
        *journey.arrived - waiting_since;
  const Interval transit = time_in_transit(record.partition, journey.created, work.start);
  timeline.lay(layer_of(is_late, false), journey.created, transit.begin);
  timeline.lay(layer_of(is_late, true), transit.begin, transit.end);
  timeline.lay(layer_of(is_late, false), transit.end, work.end);
}

Interval Consumer::time_in_transit(const TopicPartition& partition, Instant created, Instant taken) const {
  const auto settled = rebalances_.last_finished_before(taken);
  if (!settled) return {taken, taken};
  const Interval transit = progress_.break_across(partition, *settled, taken);
  const Instant begin = std::clamp(transit.begin, created, taken);
  return {begin, std::clamp(std::min(transit.end, *settled + kRestartTime), begin, taken)};
}

SlowWork Consumer::describe(Work work) const {
  if (work.looped_over) work.records.insert(work.records.begin(), work.looped_over->begin(), work.looped_over->end());
  for (Record& record : work.records) {
    const PartitionLog* log = record.trace_id.empty() ? surroundings_.logs.find(record.partition) : nullptr;
    if (const FetchedRecord* fetched = log == nullptr ? nullptr : log->record_at(record.offset)) {
      record.trace_id = fetched->trace_id;
    }
  }
  SlowWork slow = describe_work(work, surroundings_.reasons);
  if (const auto timeline = timelines_.find(work.handler); timeline != timelines_.end()) {
    slow.steps = timeline->second.steps({work.start, work.end}, kMostWorkSteps, surroundings_.reasons);
  }
  for (const Record& record : work.records) {
    const Instant created = record.timestamp ? surroundings_.settings.instant_of(*record.timestamp) : Instant::max();
    if (created <= work.start) slow.waited = std::max(slow.waited.value_or(Duration{}), work.start - created);
  }
  return slow;
}

Span Consumer::own_time_on_records() const {
  Span own{};
  for (const auto& [reason, amount] : time_on_records_.amounts()) {
    if (surroundings_.reasons.cause_of(reason) != Cause::lock) own += amount.time;
  }
  return own;
}

bool Consumer::only_dispatches() const {
  Span busy{};
  for (const auto& [reason, amount] : time_on_records_.amounts()) {
    const Cause cause = surroundings_.reasons.cause_of(reason);
    if (cause == Cause::call || cause == Cause::sleep) return false;
    if (cause != Cause::lock && cause != Cause::cpu_wait && cause != Cause::gc) busy += amount.time;
  }
  return records_ > 0 && busy < Span{kDispatchTime} * static_cast<double>(records_);
}

// What the partition's handler was doing; where that is not known, the mean of all handlers.
Tally Consumer::activity_between(Instant begin, Instant end, const TopicPartition& partition,
                                 std::span<const Work* const> in_hand) const {
  std::optional<Tid> handler = progress_.handler_of(partition);
  for (const Work* work : in_hand) {
    if (std::ranges::count(work->records, partition, &Record::partition) > 0) handler = work->handler;
  }
  Tally activity;
  for (const auto& [tid, timeline] : timelines_) {
    if (handler == tid) activity.add(timeline.between(begin, end));
    if (!handler) activity.add(timeline.between(begin, end), 1 / static_cast<double>(timelines_.size()));
  }
  activity.relabel(Reason::idle, Reason::delivery);
  return activity;
}

// In the proportions in which they delayed the records.
void Consumer::name_delays(Tally& waited, bool is_late) const {
  const auto& delays = delays_.at(is_late ? 1 : 0);
  Span all{};
  for (const auto& [delay, time] : delays) all += time;
  if (all <= Span::zero()) return;
  const Span delivery = waited.of(Reason::delivery);
  waited.remove(Reason::delivery);
  for (const auto& [delay, time] : delays)
    waited.add(surroundings_.reasons.find(Cause::delivery, std::string{name_of(delay)}), delivery * (time / all));
}

void Consumer::restart() {
  for (auto& [handler, timeline] : timelines_) timeline.restart();
  progress_.restart();
  rebalances_.restart();
  latencies_ = {};
  slow_works_ = {};
  profile_ = {};
  delays_ = {};
  commit_failures_.clear();
  records_ = records_from_the_future_ = 0;
  clock_skew_ = {};
}

void Consumer::report_latency(ConsumerReport& report, Instant now, std::span<const Work* const> in_hand) const {
  Tally all;
  Tally late;
  for (const auto& [handler, timeline] : timelines_) {
    const auto layers = timeline.layers();
    all.add(inherited(layers, false));
    late.add(inherited(layers, true));
  }
  name_delays(all, false);
  name_delays(late, true);
  all.add(late);
  report.latency = latencies_.summary();
  if (report.latency) report.latency->causes = surroundings_.reasons.list(all, static_cast<double>(latencies_.count()));

  for (const PartitionLag& lag : report.partitions) {
    if (lag.age && *lag.age > surroundings_.settings.thresholds.budget_of(lag.partition.topic)) {
      late.add(activity_between(now - *lag.age, now, lag.partition, in_hand));
    }
  }
  name_delays(late, true);
  late.add(Reason::before_window, -late.of(Reason::before_window));
  report.evidence.late_time = surroundings_.reasons.list(late, static_cast<double>(latencies_.count() + 1));
  report.evidence.p99_by_topic = latencies_.p99_by_topic();
  report.evidence.records_from_the_future = records_from_the_future_;
  report.evidence.clock_skew = clock_skew_;
}

ConsumerReport Consumer::report(Instant now, std::span<const Work* const> in_hand,
                                std::span<const TopicPartition> also_fetched) const {
  ConsumerReport report;
  report.group = group_;
  report.client_ids.assign(client_ids_.begin(), client_ids_.end());
  report.commit_failures = commit_failures_;
  report.evidence.other_group = kind_;
  report.handlers = timelines_.size();
  report.records = records_;
  report.precision = takes_batches_ ? Precision::batch : Precision::record;
  report.rebalances = rebalances_.list(now);

  Tally handler_time;
  for (const auto& [handler, timeline] : timelines_) handler_time.add(timeline.totals());
  report.handler_time = surroundings_.reasons.list(handler_time);
  for (const auto& [handler, timeline] : timelines_) {
    const Interval window{surroundings_.settings.start.monotonic, now};
    report.tracks.push_back(
        {handler, timeline.steps(window, std::max(kHandlerSlices / timelines_.size(), kFewestTrackSteps),
                                 surroundings_.reasons)});
  }
  profile_.complete(report);

  std::vector<SlowWork> in_progress;
  for (const Work* work : in_hand) {
    if (work->handler == kWholeProcess) continue;
    *report.records += work->records.size();
    if (!is_slow(*work)) continue;
    in_progress.push_back(describe(*work));
    in_progress.back().in_progress = true;
  }
  report.slow_work = slow_works_.list(std::move(in_progress));

  Standing standing = progress_.standing(now, in_hand, also_fetched, rebalances_.last_finished_before(now));
  report.partitions = std::move(standing.partitions);
  report.evidence.rates = standing.rates;
  report.evidence.has_no_partitions = progress_.has_empty_assignment();
  if (standing.stalled_since && standing.stalled_at) {
    const Tally activity = activity_between(*standing.stalled_since, now, standing.stalled_at->partition, in_hand);
    report.evidence.stall = {now - *standing.stalled_since, standing.stalled_at, surroundings_.reasons.list(activity)};
  }
  report_latency(report, now, in_hand);
  return report;
}

}  // namespace whylag::ledger
