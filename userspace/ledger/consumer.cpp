#include "ledger/consumer.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kHandlerSlices = 8192;
constexpr std::size_t kMostHandlers = 1024;
constexpr std::size_t kMostWorkSteps = 40;
constexpr std::size_t kMostCallTargets = 1000;
constexpr std::size_t kMostClientIds = 64;
// After an assignment the client must still ask for its offsets and fetch, behind any long poll in flight.
constexpr Duration kRestartTime = 2s;
constexpr Duration kFormerHandler = 1min;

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

void Consumer::finish_stretch(const Work& work) {
  time_on_records_.add(work.causes);
  glimpses_.on_stretch(work, is_slow(work) ? std::optional{describe(work)} : std::nullopt);
  finish_glimpsed({}, work.end);
}

void Consumer::on_head(Tid handler, const std::optional<Record>& head, Interval busy) {
  const Instant last_rebalance = rebalances_.last_finished_before(busy.end).value_or(Instant::min());
  finish_glimpsed(glimpses_.on_head(handler, head, busy, last_rebalance), busy.end);
}

void Consumer::on_idle(Tid handler, Interval busy) { finish_glimpsed(glimpses_.on_idle(handler, busy), busy.end); }

void Consumer::on_marked(Tid handler, const Record& record, Interval busy) {
  if (!glimpses_.is_owed(record.partition)) return;
  glimpses_.settle(record.partition);
  on_head(handler, record, busy);
}

void Consumer::finish_glimpsed(const std::vector<Work>& works, Instant now) {
  for (const SlowWork& stall : glimpses_.take_stalls(now)) slow_works_.add(stall.handler, stall);
  for (const Work& work : works) finish_estimated(work);
  was_glimpsed_ |= !works.empty();
}

void Consumer::follow(const Work& work) {
  const auto timeline = timelines_.find(work.handler);
  if (timeline == timelines_.end()) return;
  for (const Record& record : work.records) follow(record, work, timeline->second);
}

void Consumer::advance(const Work& work) {
  takes_batches_ |= work.records.size() > 1 && (!work.looped_over || is_slow(work));
  most_in_hand_ = std::max<std::uint64_t>(most_in_hand_, work.records.size());
  const auto last_rebalance = rebalances_.last_finished_before(work.start);
  for (const Record& record : work.records) {
    topic_of(record).totals.records += record.count;
    records_ever_ += record.count;
    estimated_records_ += record.is_estimated ? record.count : 0;
    progress_.finish(record, work, last_rebalance);
    surroundings_.logs.release_before(record.partition, record.offset);
  }
}

Consumer::Topic& Consumer::topic_of(const Record& record) {
  const auto [topic, is_new] = topics_.try_emplace(record.partition.topic);
  if (is_new) {
    topic->second.number = topics_.size() - 1;
    topic->second.budget = surroundings_.settings.thresholds.budget_of(topic->first);
  }
  return topic->second;
}

void Consumer::follow(const Record& record, const Work& work, Timeline& timeline) {
  const PartitionLog* log = record.arrived && record.timestamp ? nullptr : surroundings_.logs.find(record.partition);
  const PartitionLog::Batch* batch = log == nullptr ? nullptr : log->batch_at(record.offset);
  const auto created = surroundings_.settings.creation_of(
      record.timestamp || log == nullptr ? record.timestamp : log->timestamp_at(record.offset));
  if (!created || record.count == 0) return;

  Journey journey{*created, record.arrived, work.start, work.end, record.count};
  if (!journey.arrived && batch != nullptr && batch->arrived <= work.start) journey.arrived = batch->arrived;
  if (const Instant first_seen = journey.arrived.value_or(work.start); journey.created > first_seen) {
    records_from_the_future_ += record.count;
    clock_skew_ = std::max(clock_skew_, journey.created - first_seen);
    journey.created = first_seen;
  }
  Topic& topic = topic_of(record);
  add_journey(topic.totals, journey);
  add_journey(heatmap_, journey);
  slow_works_.count_delayed(work.handler, journey.created, record.count);

  const bool is_late = work.end - journey.created > topic.budget;
  topic.totals.over_budget += is_late ? record.count : 0;
  const auto weight = static_cast<double>(record.count);
  const Instant waiting_since = std::max(journey.created, surroundings_.settings.start.monotonic);
  if (journey.arrived > waiting_since) {
    delays_.at(is_late ? 1 : 0)[batch != nullptr ? batch->content.delay : record.delay] +=
        (*journey.arrived - waiting_since) * weight;
  }
  const Interval transit = time_in_transit(record.partition, journey.created, work.start);
  const bool is_moved = transit.begin < transit.end;
  timeline.lay(topic.layer(is_late, false), journey.created, is_moved ? transit.begin : work.end, weight);
  if (!is_moved) return;
  timeline.lay(topic.layer(is_late, true), transit.begin, transit.end, weight);
  timeline.lay(topic.layer(is_late, false), transit.end, work.end, weight);
}

void Consumer::add_call(Reason call, Duration time) {
  if (calls_.size() < kMostCallTargets || calls_.contains(call)) calls_[call].add(time);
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
      record.trace_id = fetched->trace_id.text();
      record.span_id = fetched->span_id;
    }
  }
  SlowWork slow = describe_work(work, surroundings_.reasons);
  if (const auto timeline = timelines_.find(work.handler); timeline != timelines_.end()) {
    slow.steps = timeline->second.steps({work.start, work.end}, kMostWorkSteps, surroundings_.reasons);
  }
  for (const Record& record : work.records) {
    const Instant created = surroundings_.settings.creation_of(record.timestamp).value_or(Instant::max());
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
  return records_ever_ > 0 && busy < Span{kNextToNothing} * static_cast<double>(records_ever_);
}

void Consumer::restart(Instant now, const std::map<Reason, Reason>& retired) {
  const Duration patience = std::max(kFormerHandler, 2 * surroundings_.settings.thresholds.stuck_after);
  std::erase_if(timelines_,
                [&](const auto& entry) { return entry.first != kWholeProcess && entry.second.end() < now - patience; });
  for (auto& [handler, timeline] : timelines_) {
    timeline.restart();
    timeline.relabel(retired);
  }
  for (const auto& [reason, other] : retired) time_on_records_.relabel(reason, other);
  rebalances_.restart();
  slow_works_.restart(now);
  topics_.clear();
  calls_.clear();
  heatmap_ = {heatmap_.origin};
  profile_ = {};
  delays_ = {};
  commit_failures_.clear();
  estimated_records_ = records_from_the_future_ = 0;
  clock_skew_ = {};
  was_glimpsed_ = false;
}

}  // namespace whylag::ledger
