#include "analysis/window/period.h"

namespace whylag::analysis {

void Period::book(Tid handler, Interval time, Reason reason, std::uint64_t count) {
  Handler& booked = open_bounded(handlers_, handler, kMostHandlers);
  booked.timeline.append(time, reason);
  if (booked.listed_until == Instant::max()) booked.listed_until = time.begin;
  handler_time_.add(reason, time.length(), count);
  if (handler != kPool) book_task(handler, time, reason);
}

void Period::rebook(Tid handler, Interval time, Reason before, Reason after) {
  Handler* booked = find_in(handlers_, handler);
  if (booked == nullptr) return;
  const Instant unreported = std::clamp(booked->listed_until, time.begin, time.end);
  booked->timeline.relabel({time.begin, unreported}, before, after);
  const Duration moved = booked->timeline.relabel({unreported, time.end}, before, after);
  handler_time_.add(before, -moved);
  handler_time_.add(after, moved);
}

void Period::count(const Record& record) {
  topics_[record.partition.topic].totals.records += record.count;
  totals.estimated_records += record.is_estimated ? record.count : 0;
}

void Period::time(const Record& record, const Work& work, const Waits& waits) {
  const Instant created = waits.empty() ? work.end : waits.front().time.begin;
  const auto weight = static_cast<double>(record.count);
  Topic& topic = topics_[record.partition.topic];
  Estimate latency = Estimate::exactly(work.end - created);
  latency.least = std::clamp(work.earliest_end.value_or(work.end), created, work.end) - created;
  if (work.earliest_end) latency.most = std::max(work.latest_end.value_or(work.end), work.end) - created;
  *latency.most += work.unseen_wait;
  if (work.may_be_unfinished) latency.most.reset();
  topic.totals.latencies.add(latency, record.count);
  topic.totals.buckets.add(work.end - created, record.count);
  topic.totals.processing += (work.end - work.start) * weight;
  const Instant fetched = record.arrived_by(work.start);
  const bool is_arrival_seen = record.delivery && record.delivery->arrived == fetched;
  (is_arrival_seen ? topic.totals.unfetched : topic.totals.arrival_unseen) += (fetched - created) * weight;
  topic.totals.queued += (work.start - fetched) * weight;
  add_latency(heatmap_, {created, work.end}, record.count);
  slow_works.count_delayed(work.handler, {created, work.handler == kPool ? work.end : work.start}, record.count);

  const Instant due = created + context_.thresholds().budget_of(record.partition.topic);
  topic.totals.over_budget += work.end > due ? record.count : 0;
  // That much is only the blur of whylag's own readings, and no sign of a wait.
  const Duration hidden = std::max(work.unseen_wait - kAnswerGrace, Duration{});
  const bool may_be_late = work.latest_end.value_or(work.end) + hidden > due;
  topic.totals.unproven += work.end <= due && may_be_late ? record.count : 0;
  Tally& causes = work.end > due ? topic.late : topic.in_time;
  Timeline& timeline = open_bounded(handlers_, work.handler, kMostHandlers).timeline;
  for (const auto& [time, if_idle, is_apart] : waits)
    is_apart ? causes.add(if_idle, Span{time.length()} * weight) : timeline.lay(causes, time, if_idle, weight);
}

void Period::add_waiting(std::optional<Tid> handler, const Waits& waits) {
  for (const auto& [time, if_idle, is_apart] : waits) {
    const Tally activity = is_apart ? Tally{} : time_of(handler, time);
    waiting_.add(activity);
    waiting_.add(if_idle, is_apart ? time.length() : activity.total(Cause::idle));
    if (handler && !is_apart)
      waiting_.add(reason::unknown, time.end - std::clamp(booked_until(*handler), time.begin, time.end));
  }
  waiting_.remove(reason::idle);
}

Tally Period::time_of(std::optional<Tid> handler, Interval time) const {
  if (handler) return timeline_of(*handler).between(time);
  Tally mean;
  for (const auto& [tid, each] : handlers_)
    mean.add(each.timeline.between(time), 1 / static_cast<double>(handlers_.size()));
  return mean;
}

const Timeline& Period::timeline_of(Tid handler) const {
  static const Timeline kEmpty{0};
  return handlers_.contains(handler) ? handlers_.at(handler).timeline : kEmpty;
}

void Period::report_latency(ConsumerReport& report) {
  Tally all;
  Tally late;
  for (auto& [name, topic] : std::exchange(topics_, {})) {
    topic.in_time.add(topic.late);
    for (const Tally::Amount& each : topic.in_time.amounts()) {
      if (each.time > Span::zero()) topic.totals.causes[each.reason.cause] += each.time;
    }
    all.add(topic.in_time);
    late.add(topic.late);
    // What was finished before a topic's name was learnt is under its ID.
    add_totals(report.totals.topics[context_.topics.name_of(name)], topic.totals);
  }
  late.remove(reason::before_window);
  const auto count = static_cast<double>(std::max<std::uint64_t>(report.totals.timed_records(), 1));
  report.totals.late_time = context_.reasons.list(late, count);
  report.totals.waiting_time = context_.reasons.list(std::exchange(waiting_, {}));
  summarise_latency(report, context_.reasons.list(all, count), std::exchange(heatmap_, {heatmap_.origin}));
}

void Period::end(ConsumerReport& report, Instant now, std::vector<SlowWork> in_progress) {
  const Reasons& reasons = context_.reasons;
  const auto most = kMostTrackSteps / std::clamp<std::int64_t>(std::ssize(handlers_), 1, 32);
  for (auto& [tid, handler] : handlers_) {
    auto& [timeline, listed_until] = handler;
    timeline.settle();
    if (listed_until >= timeline.end()) continue;
    const Interval unlisted{std::exchange(listed_until, timeline.end()), timeline.end()};
    report.tracks.push_back({tid, timeline.steps(unlisted, most, reasons)});
  }
  const Duration patience = std::max(kMemory, 2 * context_.thresholds().too_long());
  std::erase_if(handlers_, [&](const auto& entry) { return entry.second.timeline.end() < now - patience; });

  report.totals = std::exchange(totals, {});
  report.handler_time = reasons.list(std::exchange(handler_time_, {}));
  report.background = reasons.list(std::exchange(background, {}));
  for (const auto& [task, time] : std::exchange(tasks_, {}))
    report.tasks.push_back({.task = task_of(task), .causes = reasons.list(time)});
  for (const auto& [peer, buckets] : std::exchange(calls_, {}))
    report.totals.calls.push_back({reasons.name(peer).target, reasons.name(peer).kind, buckets});
  std::exchange(profile, {}).complete(report);
  report_latency(report);
  report.records = report.totals.records();
  report.slow_work = slow_works.take(now, std::move(in_progress));
  for (SlowWork& work : report.slow_work) {
    for (OffsetRange& range : work.ranges) range.partition = context_.topics.named(range.partition);
  }
}

}  // namespace whylag::analysis
