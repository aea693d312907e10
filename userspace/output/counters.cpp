#include "output/counters.h"

namespace whylag::output {
namespace {

constexpr std::size_t kMostOwners = 2000;
constexpr std::size_t kMostTopics = 100;
constexpr std::size_t kHistogramSeries = Buckets::kBounds.size() + 3;
constexpr std::size_t kProbeSeries = 50;
constexpr std::size_t kMostTargetSeries = kMostNamedTargets + 1;
constexpr std::array kCausesOfAnyTarget{Cause::call, Cause::disk, Cause::parse, Cause::lock};

bool has_any_target(Cause cause) { return std::ranges::count(kCausesOfAnyTarget, cause) > 0; }

std::size_t series_apart_from_targets(const Counters::Consumer& consumer) {
  constexpr std::size_t kOfVerdict = kNames<State>.size() + 4;
  std::size_t count = kOfVerdict + 1 + consumer.exits.size() + consumer.commit_failures.size() +
                      3 * consumer.partitions + kHistogramSeries * consumer.pauses.size();
  for (const auto& [name, topic] : consumer.topics)
    count += 2 + kHistogramSeries + topic.stages.size() + topic.causes.size();
  for (const auto& [cause, targets] : consumer.handler_time) count += has_any_target(cause) ? 0 : targets.all().size();
  for (const auto& [target, errors] : consumer.call_errors) count += errors.size();
  return count + consumer.names_and_kinds.size();
}

void forget_peers_with_no_series(Counters::Consumer& counted) {
  const auto calls = counted.handler_time.find(Cause::call);
  if (calls == counted.handler_time.end()) return;
  const auto has_none = [&](const auto& entry) { return !calls->second.all().contains(entry.first); };
  std::erase_if(counted.call_errors, has_none);
  std::erase_if(counted.names_and_kinds, has_none);
}

}  // namespace

Owner owner_of(const ConsumerReport& consumer) {
  return {label_value(consumer.group.value_or("")), label_value(consumer.place.name_space),
          label_value(consumer.place.pod)};
}

std::size_t Counters::Room::for_targets_of(Cause cause) const {
  return has_any_target(cause) ? for_each_cause : kMostTargetSeries;
}

Counters::Room Counters::room_for_targets() const {
  constexpr std::size_t kFewest = 2;
  std::size_t taken = kProbeSeries;
  for (const auto& [owner, consumer] : consumers_) taken += series_apart_from_targets(consumer);
  const std::size_t each = (std::max(most_series_, taken) - taken) / std::max<std::size_t>(consumers_.size(), 1);
  const std::size_t calls = std::min(each * 2 / 3 / kHistogramSeries, kMostTargetSeries);
  return {std::clamp((each - calls * kHistogramSeries) / kCausesOfAnyTarget.size(), kFewest, kMostTargetSeries), calls};
}

void Counters::add(const Report& period) {
  const Instant now = period.start.monotonic + period.length;
  probe_.lost_events += period.probe.lost_events;
  probe_.decode_errors += period.probe.decode_errors;
  std::erase_if(consumers_, [now](const auto& entry) { return now - entry.second.last_seen > kSeriesLinger; });
  for (auto& [owner, counted] : consumers_) counted.partitions = 0;

  std::vector<std::pair<Consumer*, const ConsumerReport*>> pairs;
  for (const ConsumerReport& consumer : period.consumers) {
    const Owner owner = owner_of(consumer);
    if (consumers_.size() >= kMostOwners && !consumers_.contains(owner)) {
      ++dropped_series_;
      continue;
    }
    Consumer& counted = *pairs.emplace_back(&consumers_[owner], &consumer).first;
    counted.last_seen = now;
    counted.partitions += consumer.partitions.size();
    if (consumer.exit) ++counted.exits[consumer.exit->reason];
    for (const auto& [error, count] : consumer.commit_failures)
      counted.commit_failures[error] += static_cast<double>(count);
    for (const Rebalance& rebalance : consumer.rebalances) {
      if (rebalance.in_progress) continue;
      counted.pauses[rebalance.trigger].add(rebalance.paused);
      ++counted.rebalances;
    }
    add_records(counted, consumer, now);
  }

  Room room = room_for_targets();
  for (const auto& [counted, consumer] : pairs) {
    add_targets(*counted, *consumer, room, now);
    add_peers(*counted, *consumer);
  }
  room = room_for_targets();
  for (auto& [owner, counted] : consumers_) {
    counted.calls.trim(room.for_calls, now);
    for (auto& [cause, targets] : counted.handler_time) targets.trim(room.for_targets_of(cause), now);
    forget_peers_with_no_series(counted);
    std::erase_if(counted.topics, [now](const auto& entry) { return now - entry.second.last_seen > kSeriesLinger; });
  }
}

void Counters::add_peers(Consumer& counted, const ConsumerReport& consumer) const {
  constexpr std::size_t kMostErrorsOfATarget = 6;
  const auto calls = counted.handler_time.find(Cause::call);
  for (const CauseTime& entry : consumer.handler_time) {
    const PeerTotals* peer = totals_of_peer(entry, consumer);
    if (peer == nullptr) continue;
    std::string target = label_of(consumer.pid, entry.target, entry.kind);
    if (!calls->second.all().contains(target)) {
      target = kOtherLabel;
    } else if (!peer->name.empty()) {
      counted.names_and_kinds[target] = {label_value(peer->name), entry.kind};
    }
    for (const auto& [error, count] : peer->errors) {
      auto& errors = counted.call_errors[target];
      const std::string label = label_value(error);
      errors[errors.size() < kMostErrorsOfATarget || errors.contains(label) ? label : std::string{kOtherLabel}] +=
          static_cast<double>(count);
    }
  }
}

void Counters::add_records(Consumer& counted, const ConsumerReport& consumer, Instant now) {
  const auto topic_named = [&](const std::string& name) -> Topic& {
    const std::string label = label_value(name);
    const bool has_room = counted.topics.size() < kMostTopics || counted.topics.contains(label);
    dropped_series_ += has_room ? 0 : 1;
    Topic& topic = counted.topics[has_room ? label : std::string{kOtherLabel}];
    topic.last_seen = now;
    return topic;
  };
  for (const PartitionLag& lag : consumer.partitions) {
    if (!is_topic_id(lag.partition.topic)) topic_named(lag.partition.topic);
  }
  const auto seconds = [](Span time) { return std::chrono::duration<double>{time}.count(); };
  for (const auto& [name, totals] : consumer.totals.topics) {
    Topic& topic = topic_named(name);
    topic.records += static_cast<double>(totals.records);
    topic.over_budget += static_cast<double>(totals.over_budget);
    topic.latency += totals.buckets;
    topic.stages["processing"] += seconds(totals.processing);
    if (totals.unfetched + totals.queued > Span::zero()) {
      topic.stages["unfetched"] += seconds(totals.unfetched);
      topic.stages["queued"] += seconds(totals.queued);
    }
    for (const auto& [cause, time] : totals.causes) {
      if (time > Span::zero()) topic.causes[cause] += seconds(time);
    }
  }
}

void Counters::add_targets(Consumer& counted, const ConsumerReport& consumer, Room room, Instant now) {
  for (const CauseTime& entry : consumer.handler_time) {
    const double seconds = to_seconds(entry.time);
    Targets<double>& targets = counted.handler_time[entry.cause];
    dropped_series_ += targets.add(label_of(consumer.pid, entry.target, entry.kind), seconds, seconds,
                                   room.for_targets_of(entry.cause), now)
                           ? 0
                           : 1;
  }
  for (const auto& [target, kind, buckets] : consumer.totals.calls) {
    dropped_series_ +=
        counted.calls.add(label_of(consumer.pid, target, kind), buckets, buckets.seconds, room.for_calls, now) ? 0 : 1;
  }
}

}  // namespace whylag::output
