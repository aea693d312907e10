#include "output/metrics.h"

#include <prometheus/text_serializer.h>

#include <limits>

namespace whylag::output {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using Type = prometheus::MetricType;

struct Family {
  const char* name;
  Type type;
  const char* help;
};

constexpr Family kHandlerSeconds{"handler_seconds_total", Type::Counter,
                                 "The handlers' wall time, by cause and target."};
constexpr Family kRecords{"records_total", Type::Counter, "Records that were finished."};
constexpr Family kOverBudget{"records_over_budget_total", Type::Counter,
                             "Records that were finished later than their topic's budget."};
constexpr Family kLatency{"record_latency_seconds", Type::Histogram,
                          "From a record's timestamp to the end of its handling."};
constexpr Family kStageSeconds{"record_stage_seconds_total", Type::Counter, "The records' latency, by stage."};
constexpr Family kCauseSeconds{"record_cause_seconds_total", Type::Counter,
                               "The records' latency, by what they waited on."};
constexpr Family kCallDuration{"call_duration_seconds", Type::Histogram,
                               "From a handler's request to the peer's reply."};
constexpr Family kCallErrors{"call_errors_total", Type::Counter,
                             "Handlers' calls that failed, by status or way of failing."};
constexpr Family kTargetInfo{"target_info", Type::Gauge, "The host name by which the application knows a target."};
constexpr Family kPause{"rebalance_pause_seconds", Type::Histogram, "Time without partitions in a rebalance."};
constexpr Family kRebalances{"rebalances_total", Type::Counter, "Rebalances that have ended."};
constexpr Family kCommitFailures{"commit_failures_total", Type::Counter, "Commits that the broker refused."};
constexpr Family kExits{"consumer_exits_total", Type::Counter, "Consumer processes that exited."};
constexpr Family kLagRecords{"lag_records", Type::Gauge,
                             "Records from the lowest unfinished one to the partition's end."};
constexpr Family kLagSeconds{"lag_seconds", Type::Gauge, "The age of the partition's lowest unfinished record."};
constexpr Family kPartitionState{"partition_state", Type::Gauge,
                                 "1 for a partition that is blocked, paused, failing or unseen."};
constexpr Family kState{"consumer_state", Type::Gauge, "1 for the state of the verdict on the last 30 seconds."};
constexpr Family kCause{"consumer_cause", Type::Gauge, "1 for the cause and target of that verdict."};
constexpr Family kMoreHelp{"more_consumers_help", Type::Gauge,
                           "Whether more consumers would shorten the lag. Absent if that is not known."};
constexpr Family kSampled{"sampled_ratio", Type::Gauge,
                          "The share of the recent records that were followed one by one."};
constexpr Family kInfo{"consumer_info", Type::Gauge, "What a running consumer is."};
constexpr Family kLost{"probe_lost_events_total", Type::Counter, "Kernel events that were lost."};
constexpr Family kDecodeErrors{"probe_decode_errors_total", Type::Counter,
                               "Kafka frames and batches that could not be decoded."};
constexpr Family kDropped{"probe_dropped_series_total", Type::Counter,
                          "Additions that found no room for a series of their own."};
constexpr Family kSpans{"probe_spans_total", Type::Counter, "Slow work for the OTLP endpoint, by what became of it."};
constexpr Family kFailedRequests{"probe_failed_requests_total", Type::Counter,
                                 "HTTP connections that were cut off for time, size or number."};
constexpr Family kSheddings{"probe_sheddings_total", Type::Counter,
                            "Times that state was dropped to stay within the memory limit."};
constexpr Family kFeature{"probe_feature", Type::Gauge, "Whether a wanted feature works on this kernel."};
constexpr Family kSilence{"probe_collection_age_seconds", Type::Gauge,
                          "How far the metrics and the reports are behind."};
constexpr Family kScopeEmpty{"probe_scope_empty", Type::Gauge, "Whether --pid and --cgroup hold no process."};
constexpr Family kCpu{"probe_cpu_seconds_total", Type::Counter, "The probe's own CPU time."};
constexpr Family kMemory{"probe_memory_bytes", Type::Gauge, "The probe's memory, with its BPF maps."};
constexpr Family kBuild{"build_info", Type::Gauge, "The probe's version."};

Labels operator+(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

Labels labels_of(const Owner& owner) {
  Labels labels{{"consumergroup", owner.group}};
  if (owner.pod.empty()) return labels;
  return labels + Labels{{"consumer_namespace", owner.name_space}, {"consumer_pod", owner.pod}};
}

template <typename Enum>
Labels label(const char* name, Enum value) {
  return {{name, std::string{name_of(value)}}};
}

class Exposition {
 public:
  template <typename Number>
  void add(const Family& family, Labels labels, Number value) {
    prometheus::ClientMetric& metric = open(family, std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  void add(const Family& family, Labels labels, const Buckets& buckets) {
    auto& histogram = open(family, std::move(labels)).histogram;
    for (std::size_t i = 0; i < buckets.counts.size(); ++i) {
      const double bound =
          i < Buckets::kBounds.size() ? Buckets::kBounds.at(i) : std::numeric_limits<double>::infinity();
      histogram.bucket.push_back({histogram.sample_count += buckets.counts.at(i), bound});
    }
    histogram.sample_sum = buckets.seconds;
  }

  // Of those with the same labels, the largest counts.
  void add_largest(const Family& family, const Labels& labels, double value) {
    double& largest = largest_.try_emplace({&family, labels}, value).first->second;
    largest = std::max(largest, value);
  }

  std::string text() && {
    for (const auto& [key, value] : largest_) add(*key.first, key.second, value);
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (auto& [name, family] : families_) all.push_back(std::move(family));
    return prometheus::TextSerializer{}.Serialize(all);
  }

 private:
  prometheus::ClientMetric& open(const Family& family, Labels labels) {
    prometheus::MetricFamily& known = families_[family.name];
    if (known.name.empty()) known = {std::string{"whylag_"} + family.name, family.help, family.type, {}};
    return known.metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::map<std::string_view, prometheus::MetricFamily> families_;
  std::map<std::pair<const Family*, Labels>, double> largest_;
};

void add_counters(Exposition& out, const Labels& own, const Counters::Consumer& consumer) {
  for (const auto& [cause, targets] : consumer.handler_time) {
    for (const auto& [target, series] : targets.all())
      out.add(kHandlerSeconds, own + label("cause", cause) + Labels{{"target", target}}, series.value);
  }
  for (const auto& [target, series] : consumer.calls.all())
    out.add(kCallDuration, own + Labels{{"target", target}}, series.value);
  for (const auto& [target, errors] : consumer.call_errors) {
    for (const auto& [error, count] : errors)
      out.add(kCallErrors, own + Labels{{"target", target}, {"error", error}}, count);
  }
  for (const auto& [target, known] : consumer.names_and_kinds)
    out.add(kTargetInfo, own + Labels{{"target", target}, {"name", known.first}, {"kind", known.second}}, 1);
  for (const auto& [name, topic] : consumer.topics) {
    const Labels labels = own + Labels{{"topic", name}};
    out.add(kRecords, labels, topic.records);
    out.add(kOverBudget, labels, topic.over_budget);
    out.add(kLatency, labels, topic.latency);
    for (const auto& [stage, seconds] : topic.stages)
      out.add(kStageSeconds, labels + Labels{{"stage", std::string{stage}}}, seconds);
    for (const auto& [cause, seconds] : topic.causes) out.add(kCauseSeconds, labels + label("cause", cause), seconds);
  }
  for (const auto& [trigger, buckets] : consumer.pauses) out.add(kPause, own + label("trigger", trigger), buckets);
  for (const auto& [error, count] : consumer.commit_failures)
    out.add(kCommitFailures, own + Labels{{"error", error}}, count);
  for (const auto& [reason, count] : consumer.exits) out.add(kExits, own + label("reason", reason), count);
  out.add(kRebalances, own, consumer.rebalances);
}

void add_running(Exposition& out, const Labels& own, const ConsumerReport& consumer) {
  for (const PartitionLag& lag : consumer.partitions) {
    const Labels labels = own + Labels{{"topic", label_value(lag.partition.topic)},
                                       {"partition", std::to_string(lag.partition.partition)}};
    if (lag.records) out.add_largest(kLagRecords, labels, static_cast<double>(*lag.records));
    if (lag.age) out.add_largest(kLagSeconds, labels, to_seconds(*lag.age));
    if (is_held_up(lag.state)) out.add_largest(kPartitionState, labels + label("state", lag.state), 1);
  }
  const Place& place = consumer.place;
  // Outside Kubernetes a container's name may be made up afresh for each run.
  const Labels what{{"consumer_container", place.pod.empty() ? "" : label_value(place.container)},
                    {"image", label_value(place.image)},
                    {"revision", place.revision},
                    {"library", label_value(consumer.library)}};
  out.add_largest(kInfo, own + what, 1);
}

void add_verdict(Exposition& out, const Labels& own, const ConsumerReport& worst, const Counters& counters) {
  const Verdict& verdict = worst.verdict;
  for (const std::string_view state : kNames<State>)
    out.add(kState, own + Labels{{"state", std::string{state}}}, state == name_of(verdict.state));
  if (verdict.cause) {
    const auto entry = std::ranges::find(worst.handler_time, verdict.target, &CauseTime::target);
    const std::string target =
        counters.label_of(worst.pid, verdict.target, entry == worst.handler_time.end() ? "" : entry->kind);
    out.add(kCause, own + label("cause", *verdict.cause) + Labels{{"target", target}}, 1);
  }
  if (verdict.more_consumers_help) out.add(kMoreHelp, own, *verdict.more_consumers_help);
  if (worst.records > 0U) out.add(kSampled, own, worst.totals.sampled_fraction());
}

void add_probe(Exposition& out, const Counters& counters, const DaemonStatus& status) {
  out.add(kLost, {}, counters.probe().lost_events);
  out.add(kDecodeErrors, {}, counters.probe().decode_errors);
  out.add(kDropped, {}, counters.dropped_series());
  for (const auto& [result, count] : status.spans) out.add(kSpans, {{"result", std::string{result}}}, count);
  for (const auto& [feature, works] : status.features) out.add(kFeature, {{"feature", feature}}, works);
  out.add(kFailedRequests, {}, status.failed_requests);
  out.add(kSheddings, {}, status.sheddings);
  out.add(kSilence, {}, to_seconds(status.since_collection));
  out.add(kScopeEmpty, {}, status.is_scope_empty);
  out.add(kCpu, {}, to_seconds(status.cpu));
  out.add(kMemory, {}, status.memory_bytes);
  out.add(kBuild, {{"version", status.version}}, 1);
}

}  // namespace

std::string to_metrics(const Counters& counters, const std::vector<ConsumerReport>& recent,
                       const DaemonStatus& status) {
  Exposition out;
  for (const auto& [owner, consumer] : counters.consumers()) add_counters(out, labels_of(owner), consumer);

  // One that has been replaced says nothing of the present, unless it crashed.
  const auto rank = [](const ConsumerReport* each) {
    return std::pair{each->exit && each->verdict.state != State::crashing, urgency_of(each->verdict.state)};
  };
  std::map<Owner, const ConsumerReport*> worst;
  for (const ConsumerReport& consumer : recent) {
    const Owner owner = owner_of(consumer);
    if (!consumer.exit) add_running(out, labels_of(owner), consumer);
    const ConsumerReport*& known = worst[owner];
    if (known == nullptr || rank(&consumer) < rank(known)) known = &consumer;
  }
  for (const auto& [owner, consumer] : worst) add_verdict(out, labels_of(owner), *consumer, counters);
  add_probe(out, counters, status);
  return std::move(out).text();
}

}  // namespace whylag::output
