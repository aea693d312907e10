#include "analysis/window/period.h"

#include "analysis/bounded.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kHandlerSlices = 8192;
constexpr std::size_t kMostHandlers = 1024;
constexpr std::size_t kMostWorkSteps = 40;
constexpr std::size_t kMostCallTargets = 1000;
constexpr std::size_t kTrackSteps = 512;
constexpr std::size_t kFewestTrackSteps = 16;
constexpr std::size_t kIdlings = 5;

}  // namespace

void Period::book(Tid handler, const Segment& segment) {
  if (timelines_.size() < kMostHandlers || timelines_.contains(handler))
    timelines_.try_emplace(handler, kHandlerSlices).first->second.append(segment);
}

Period::Topic& Period::topic_of(const Record& record) {
  const auto [topic, is_new] = topics_.try_emplace(record.partition.topic);
  if (is_new) {
    topic->second.number = topics_.size() - 1;
    topic->second.budget = context_.thresholds().budget_of(topic->first);
  }
  return topic->second;
}

std::size_t Period::layer_of(const Topic& topic, bool is_late, Idling idling) {
  return (2 * topic.number + (is_late ? 1 : 0)) * kIdlings + static_cast<std::size_t>(idling);
}

void Period::count(const Record& record) {
  topic_of(record).totals.records += record.count;
  totals_.estimated_records += record.is_estimated ? record.count : 0;
}

void Period::time(const Record& record, const Work& work, const RecordTiming& timing, const RecordWaits& waits) {
  Timeline* timeline = find_in(timelines_, work.handler);
  if (timeline == nullptr) timeline = &timelines_.try_emplace(work.handler, kHandlerSlices).first->second;
  Topic& topic = topic_of(record);
  add_timing(topic.totals, timing);
  add_timing(heatmap_, timing);
  slow_works_.count_delayed(work.handler, timing.created, record.count);
  const bool is_late = work.end - timing.created > topic.budget;
  topic.totals.over_budget += is_late ? record.count : 0;
  topic.totals.unproven += !is_late && work.latest_end > timing.created + topic.budget ? record.count : 0;

  const auto weight = static_cast<double>(record.count);
  const std::size_t lateness = is_late ? 1 : 0;
  for (const auto& [time, idling, reason] : waits.parts) {
    if (reason) {
      topic.apart_from_handler.at(lateness).add(*reason, Span{time.end - time.begin} * weight);
      continue;
    }
    timeline->lay(layer_of(topic, is_late, idling), time.begin, time.end, weight);
    const Duration watched = time.end - std::max(time.begin, timeline->begin());
    if (idling == Idling::unfetched && time.end > timeline->begin())
      topic.delays.at(lateness)[waits.delay] += watched * weight;
  }
}

Reason Period::reason_for(Idling idling, Delay delay) const {
  switch (idling) {
    case Idling::unfetched: return context_.reasons.find(Cause::delivery, std::string{name_of(delay)});
    case Idling::held_by_client: return Reason::delivery;
    case Idling::batching: return Reason::batching;
    case Idling::moving: return Reason::rebalance;
    case Idling::unseen: break;
  }
  return Reason::unknown;
}

void Period::add_waiting(std::optional<Tid> handler, const RecordWaits& waits) {
  for (const auto& [time, idling, reason] : waits.parts) {
    if (reason) {
      waiting_.add(*reason, time.end - time.begin);
      continue;
    }
    Tally activity = time_of(handler, time);
    activity.relabel(Reason::idle, reason_for(idling, waits.delay));
    waiting_.add(activity);
    if (handler) waiting_.add(Reason::unknown, time.end - std::clamp(booked_until(*handler), time.begin, time.end));
  }
}

void Period::add_call(Reason peer, Duration time) {
  if (calls_.size() < kMostCallTargets || calls_.contains(peer)) calls_[peer].add(time);
}

Tally Period::time_of(std::optional<Tid> handler, Interval interval) const {
  if (handler) {
    const Timeline* timeline = find_in(timelines_, *handler);
    return timeline != nullptr ? timeline->between(interval.begin, interval.end) : Tally{};
  }
  Tally mean;
  for (const auto& [tid, timeline] : timelines_)
    mean.add(timeline.between(interval.begin, interval.end), 1 / static_cast<double>(timelines_.size()));
  return mean;
}

std::vector<Step> Period::steps_of(Tid handler, Interval interval) const {
  const Timeline* timeline = find_in(timelines_, handler);
  return timeline != nullptr ? timeline->steps(interval, kMostWorkSteps, context_.reasons) : std::vector<Step>{};
}

Instant Period::booked_until(Tid handler) const {
  const Timeline* timeline = find_in(timelines_, handler);
  return timeline != nullptr ? timeline->end() : Instant::min();
}

// The waits of unfetched records are shared among the delays as those held the records up.
Tally Period::waits_of(const Topic& topic, bool is_late) const {
  Tally waits = topic.apart_from_handler.at(is_late ? 1 : 0);
  for (std::size_t i = 0; i < kIdlings; ++i) {
    const auto idling = static_cast<Idling>(i);
    Tally laid;
    for (const auto& [handler, timeline] : timelines_) laid.add(timeline.layer(layer_of(topic, is_late, idling)));
    const auto& delays = topic.delays.at(is_late ? 1 : 0);
    Span all{};
    for (const auto& [delay, time] : delays) all += time;
    if (idling == Idling::unfetched && all > Span::zero()) {
      const Span idle = laid.of(Reason::idle);
      laid.remove(Reason::idle);
      for (const auto& [delay, time] : delays) laid.add(reason_for(idling, delay), idle * (time / all));
    }
    laid.relabel(Reason::idle, reason_for(idling, Delay::unknown));
    waits.add(laid);
  }
  return waits;
}

void Period::report_latency(ConsumerReport& report) const {
  const Reasons& reasons = context_.reasons;
  Tally all;
  Tally late;
  for (const auto& [name, topic] : topics_) {
    TopicTotals totals = topic.totals;
    for (const bool is_late : {false, true}) {
      const Tally waits = waits_of(topic, is_late);
      for (const auto& [reason, amount] : waits.amounts()) {
        if (amount.time > Span::zero()) totals.causes[reasons.cause_of(reason)] += amount.time;
      }
      all.add(waits);
      if (is_late) late.add(waits);
    }
    // What was finished before a topic's name was learnt is under its ID.
    add_totals(report.totals.topics[context_.topics.name_of(name)], totals);
  }
  Tally waiting = waiting_;
  late.remove(Reason::before_window);
  waiting.remove(Reason::before_window);
  const auto count = static_cast<double>(std::max<std::uint64_t>(report.totals.timed_records(), 1));
  report.totals.late_time = reasons.list(late, count);
  report.totals.waiting_time = reasons.list(waiting);
  summarise_latency(report, reasons.list(all, count), heatmap_);
}

void Period::report_handlers(ConsumerReport& report, Instant now) const {
  const Reasons& reasons = context_.reasons;
  Tally handler_time;
  for (const auto& [handler, timeline] : timelines_) {
    const auto booked = std::chrono::round<Duration>(timeline.totals().total());
    if (booked == Duration::zero()) continue;
    handler_time.add(timeline.totals());
    const std::size_t most = std::max(kTrackSteps / timelines_.size(), kFewestTrackSteps);
    report.tracks.push_back(
        {handler, timeline.steps({timeline.end() - booked, std::max(now, timeline.end())}, most, reasons)});
  }
  report.handler_time = reasons.list(handler_time);
  for (const auto& [peer, buckets] : calls_)
    report.totals.calls.push_back({reasons.target_of(peer), reasons.kind_of(peer), buckets});
  profile_.complete(report);
}

void Period::end(ConsumerReport& report, Instant now, std::vector<SlowWork> in_progress) {
  report.totals = std::exchange(totals_, {});
  report_handlers(report, now);
  report_latency(report);
  report.records = report.totals.records();
  report.slow_work = slow_works_.list(std::move(in_progress));
  for (SlowWork& work : report.slow_work) {
    for (OffsetRange& range : work.ranges) range.partition = context_.topics.named(range.partition);
  }

  const Duration patience = std::max(kMemory, 2 * context_.thresholds().too_long());
  std::erase_if(timelines_, [&](const auto& entry) { return entry.second.end() < now - patience; });
  for (auto& [handler, timeline] : timelines_) timeline.restart();
  slow_works_.restart(now);
  topics_.clear();
  calls_.clear();
  waiting_.clear();
  heatmap_ = {heatmap_.origin};
  profile_ = {};
}

void Period::relabel(const std::map<Reason, Reason>& retired) {
  for (auto& [handler, timeline] : timelines_) timeline.relabel(retired);
}

}  // namespace whylag::analysis
