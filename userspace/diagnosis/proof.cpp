#include "diagnosis/proof.h"

#include "diagnosis/stalls.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

// p99 is held to the budget, so this share of the records may be over it.
constexpr double kShareOverBudget = 0.01;

Verdict unknown(std::string summary, std::string advice = {}) {
  return verdict(State::unknown, std::move(summary), std::move(advice));
}

Verdict explain(Doubt doubt, const Case& at) {
  const Evidence& evidence = at.consumer.evidence;
  const std::string subject = evidence.doubts.contains(doubt) ? evidence.doubts.at(doubt) : "";
  const std::string mostly = doing(leading(at.consumer.handler_time).value_or(CauseTime{}));
  switch (doubt) {
    case Doubt::clock_stepped:
      return unknown("Latency is not known: this host's clock was stepped during the window.", "Watch again.");
    case Doubt::share_group: return unknown("It is in a share group, whose fetches whylag does not read.");
    case Doubt::encrypted:
      return unknown("It seems to be a consumer, but TLS hides its records: " + tls_remedy(evidence));
    case Doubt::call_of_unknown_owner:
    case Doubt::handed_off: {
      const auto elsewhere = leading(evidence.work_elsewhere);
      Verdict handed =
          unknown("The polling thread seems to hand records to other threads, so when they finish is not known.");
      if (elsewhere) handed.summary += fmt::format(" Those threads are mostly {}.", doing(*elsewhere));
      handed.cause = Cause::unknown;
      handed.target = kHandedOff;
      return handed;
    }
    case Doubt::lost_events:
      return unknown("The records seen were in time, but events were lost, so others may not have been.",
                     "Watch again, or fewer processes at once.");
    case Doubt::too_many_partitions:
      return unknown("It has more partitions than whylag follows, so what waits in the rest is not known.");
    case Doubt::handler_unseen:
      return unknown("One of its clients is in the group, and no thread was seen to poll it.",
                     "Take a stack dump of the process.");
    case Doubt::restoring:
      return unknown("Kafka Streams is restoring a state store, and the store's records wait until that ends.");
    case Doubt::broker_refuses:
      return unknown(
          fmt::format("The broker {} refuses its connections, and may lead partitions that are this consumer's.",
                      subject),
          "See whether the broker is up. With --brokers, whylag can tell which partitions it leads.");
    case Doubt::member_silent:
      return unknown(
          fmt::format("Its member {} sends heartbeats and no fetches: it may be paused or stuck, or have no partition.",
                      subject),
          "With --brokers, whylag can tell whether records wait for it.");
    case Doubt::partition_of_unknown_owner:
      return unknown(fmt::format("Records wait in {}, which may be this consumer's.", subject));
    case Doubt::hidden_transaction:
      return unknown(
          "It is idle, but it reads only committed records, and its fetches do not show whether a transaction "
          "that was already open holds any back.",
          "If records are missing, look for one with `kafka-transactions.sh describe-producers`.");
    case Doubt::task_held:
      return unknown(
          subject.empty()
              ? "A handler stood still for longer than the budget, and which records it held is not known."
              : fmt::format("{} has not polled for too long, and what its records wait for is not known.", subject));
    case Doubt::hidden_wait:
    case Doubt::commits_trail:
      return unknown(
          "It seems idle, but no call or commit shows that its records are finished. They may wait where the kernel "
          "cannot see, such as in its runtime's timers or locks.");
    case Doubt::gathering:
      return unknown(
          "It takes records at once and seems to gather them for a later write, so when they finish is not known.");
    case Doubt::between_readings:
      return unknown("It took records that may have waited long, and TLS hides their timestamps.",
                     "To see them, " + tls_remedy(evidence));
    case Doubt::never_idle: break;
  }
  return unknown(fmt::format("It is never idle, so whether it keeps up is not known. It is mostly {}.", mostly));
}

Ruling find_doubt(const Case& at) {
  std::set<Doubt> doubts = at.consumer.totals.doubts;
  for (const auto& [doubt, subject] : at.consumer.evidence.doubts) doubts.insert(doubt);
  // Records that flow show that no transaction is holding theirs back.
  if (at.consumer.latency) doubts.erase(Doubt::hidden_transaction);
  return doubts.empty() ? std::nullopt : Ruling{explain(*doubts.begin(), at)};
}

Ruling find_partition_in_doubt(const Case& at) {
  const Evidence& evidence = at.consumer.evidence;
  const char* remedy = "With --brokers, whylag can tell whether records wait there.";
  for (const Stall& stall : evidence.stalls) {
    if (stall.kind != Stall::Kind::waiting)
      return unknown(describe(stall, evidence.stalls), stall.do_records_wait ? "" : remedy);
    if (stall.time > at.thresholds.budget_of(stall.partition.value_or(TopicPartition{}).topic))
      return unknown(describe(stall, evidence.stalls));
  }
  std::vector<TopicPartition> unseen;
  std::vector<TopicPartition> unbounded;
  Duration unseen_for = Duration::max();
  for (const PartitionLag& lag : at.consumer.partitions) {
    if (lag.state == PartitionState::caught_up) continue;
    if (lag.state != PartitionState::flowing) {
      unseen.push_back(lag.partition);
      unseen_for = std::min(unseen_for, lag.unseen_for);
    } else if (lag.most_age.value_or(Duration::max()) > at.thresholds.budget_of(lag.partition.topic)) {
      unbounded.push_back(lag.partition);
    }
  }
  if (!unseen.empty())
    return unknown(fmt::format("No fetch of {} has been answered for {}, so what waits there is not known.",
                               list_of(unseen), show(unseen_for)),
                   remedy);
  if (unbounded.empty()) return std::nullopt;
  return unknown(fmt::format("How long the next record of {} has waited is not known.", list_of(unbounded)));
}

Ruling find_latency_in_doubt(const Case& at) {
  const Totals& totals = at.consumer.totals;
  if (totals.clock_skew > at.thresholds.budget / 10) {
    return unknown(
        fmt::format("Latency is not known: the producer's clock is {} ahead of this host's.", show(totals.clock_skew)),
        "Synchronise the clocks, or set the topic's message.timestamp.type to LogAppendTime.");
  }
  for (const auto& [name, topic] : totals.topics) {
    if (static_cast<double>(topic.unproven) > 0 && static_cast<double>(topic.unproven + topic.over_budget) >
                                                       kShareOverBudget * static_cast<double>(topic.latencies.count()))
      return unknown(fmt::format("{} of {} may have finished over budget: when they did is known only roughly.",
                                 show_count(topic.unproven, "record"), name));
  }
  // Each of these held some of the records in its ranges, though it is not known which.
  Offset may_be_held = 0;
  const Duration any_budget = at.thresholds.smallest_budget(at.consumer.partitions, &PartitionLag::partition);
  for (const SlowWork& work : at.consumer.slow_work) {
    if (work.precision != Precision::range) continue;
    if (work.ranges.empty() && work.time > any_budget) may_be_held += static_cast<Offset>(totals.records());
    for (const OffsetRange& range : work.ranges) {
      if (work.time > at.thresholds.budget_of(range.partition.topic)) may_be_held += range.last + 1 - range.first;
    }
  }
  if (static_cast<double>(may_be_held) > kShareOverBudget * static_cast<double>(totals.records()))
    return unknown("Some work took longer than the budget, and how many records it held up is not known.");
  if (totals.records() > 0 && !at.consumer.latency)
    return unknown("Its records carry no timestamp that whylag can see, so their latency is not known.");
  return std::nullopt;
}

Ruling find_no_partitions(const Case& at) {
  const Evidence& evidence = at.consumer.evidence;
  if (!at.consumer.partitions.empty()) return std::nullopt;
  if (!evidence.topic_errors.empty())
    return unknown("It has no partition to read. " + why_no_partitions(evidence),
                   "Check the topic's name, and the consumer's rights to it.");
  if (evidence.has_empty_assignment || evidence.is_fetching) return std::nullopt;
  if (evidence.has_idle_member)
    return unknown("It is in its group and fetches nothing: it has no partition, or has paused all that it has.",
                   "With --brokers, whylag can tell which.");
  if (evidence.why_tls_is_unread)
    return unknown("No record was taken in the window, and TLS hides whether any is waiting.");
  return unknown("It neither fetched nor took a record in the window, so whether any is waiting is not known.",
                 "With --brokers, whylag can tell.");
}

}  // namespace

Ruling unreadable(const Case& at) {
  for (const Doubt doubt : {Doubt::clock_stepped, Doubt::share_group, Doubt::encrypted}) {
    if (has_doubt(at.consumer, doubt)) return explain(doubt, at);
  }
  const auto late_cause = is_over_budget(at) ? leading(at.consumer.evidence.late_time) : std::nullopt;
  if (has_doubt(at.consumer, Doubt::handed_off) &&
      (!late_cause || (late_cause->cause != Cause::call && late_cause->cause != Cause::gc)))
    return explain(Doubt::handed_off, at);
  const Cause cause = late_cause.value_or(CauseTime{Cause::unknown}).cause;
  if (has_doubt(at.consumer, Doubt::call_of_unknown_owner) &&
      (cause == Cause::unknown || cause == Cause::delivery || cause == Cause::cpu || cause == Cause::cpu_wait))
    return explain(Doubt::call_of_unknown_owner, at);
  return std::nullopt;
}

Ruling unproven(const Case& at) {
  for (const auto find : {find_doubt, find_partition_in_doubt, find_no_partitions, find_latency_in_doubt}) {
    if (Ruling ruling = find(at)) return ruling;
  }
  return std::nullopt;
}

Verdict healthy(const Case& at) {
  const ConsumerReport& consumer = at.consumer;
  std::string summary = "Idle, with nothing to read.";
  if (consumer.latency)
    summary = fmt::format("Keeping up: the p99 latency is {}, within budget.", show(consumer.latency->p99));
  if (consumer.evidence.has_empty_assignment && !consumer.latency)
    summary = "Idle: the group has given it no partition.";
  const auto is_of_shared_topic = [&](const PartitionLag& lag) {
    return lag.partitions_of_topic > std::ssize(consumer.partitions);
  };
  if (std::ranges::any_of(consumer.partitions, is_of_shared_topic) ||
      (!consumer.evidence.is_assignment_known && !consumer.partitions.empty())) {
    std::vector<TopicPartition> seen;
    seen.reserve(consumer.partitions.size());
    for (const PartitionLag& lag : consumer.partitions) seen.push_back(lag.partition);
    summary += fmt::format(" This is for {}, which it was seen to read.", list_of(seen));
  }
  return verdict(State::healthy, summary);
}

}  // namespace whylag::diagnosis
