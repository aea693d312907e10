#include "diagnosis/notes.h"

#include <algorithm>

#include "diagnosis/advice.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

std::string as_sentence(const std::string& clause) { return clause.ends_with('.') ? clause : clause + "."; }

void note_timestamps(const ConsumerReport& consumer, std::vector<Note>& notes) {
  const Totals& totals = consumer.totals;
  if (has_doubt(consumer, Doubt::clock_stepped)) {
    notes.push_back({"clock_skew",
                     "This host's clock was stepped during the window, so the records that were then on their way have "
                     "no latency."});
  } else if (totals.records_from_the_future > 0) {
    notes.push_back({"clock_skew",
                     fmt::format("{} had a timestamp in the future, by up to {}: the producer's clock is ahead of this "
                                 "host's. Their latency counts from when they were first seen here, and is too low.",
                                 show_count(totals.records_from_the_future, "record"), show(totals.clock_skew))});
  }
  if (totals.records_with_event_time > 0) {
    notes.push_back({"old_timestamps", fmt::format("{} reached the broker over 2 minutes after their timestamps, which "
                                                   "must be event time. Their latency counts from that arrival.",
                                                   show_count(totals.records_with_event_time, "record"))});
  }
}

void note_offsets(const ConsumerReport& consumer, std::vector<Note>& notes) {
  const Evidence& evidence = consumer.evidence;
  std::uint64_t skipped = 0;
  std::vector<TopicPartition> partitions;
  for (const auto& [partition, count] : consumer.totals.records_skipped) {
    skipped += count;
    partitions.push_back(partition);
  }
  if (skipped > 0) {
    notes.push_back({"records_skipped", fmt::format("A reset or a seek passed over {} of {}, which it never handled.",
                                                    show_count(skipped, "record"), list_of(partitions))});
  }
  if (consumer.totals.commits_trail)
    notes.push_back(
        {"commits_trail",
         "Its commits stay behind the records that it has taken. A restart or a rebalance would read those again."});
  const bool is_idle = total_of(consumer.handler_time, Cause::idle) >= total_of(consumer.handler_time) / 2;
  if (consumer.partitions.empty() &&
      (evidence.has_empty_assignment || (evidence.has_idle_member && is_idle) || !evidence.topic_errors.empty()))
    notes.push_back({"no_partitions", "It has no partition. " + why_no_partitions(evidence)});
  if (has_doubt(consumer, Doubt::restoring))
    notes.push_back(
        {"restoring",
         "Kafka Streams is rebuilding a state store from its changelog. The store's tasks wait until that ends."});
}

void note_gaps_in_wire(const ConsumerReport& consumer, std::vector<Note>& notes) {
  if (const std::string why = tls_remedy(consumer.evidence); consumer.evidence.is_read_from_state) {
    const char* missing =
        consumer.evidence.client == ClientFamily::java
            ? "offsets and timestamps are sampled from its client's memory, and trace IDs are missing"
            : "offsets are sampled from its client's memory. Timestamps and trace IDs are missing, so latency "
              "counts from when the broker had a record";
    notes.push_back({"tls", fmt::format("Its Kafka connections use TLS, so its {}. For those, {}", missing, why)});
  } else if (consumer.evidence.why_tls_is_unread) {
    const char* calls =
        consumer.precision == Precision::range ? " A wait on a TLS peer that could be a broker counts as idle." : "";
    notes.push_back({"tls", fmt::format("Its Kafka connections use TLS, so end offsets, commits, arrival times and "
                                        "rebalance triggers are missing: {}{}",
                                        why, calls)});
  } else if (std::ranges::any_of(consumer.partitions, [](const PartitionLag& lag) { return !lag.end; })) {
    notes.push_back(
        {"end_unseen", "A partition's end offset was not seen: no fetch showed it. --brokers can look it up."});
  }
  for (const auto& [key, version] : consumer.evidence.undecoded_apis) {
    notes.push_back(
        {"unknown_version",
         fmt::format("Version {} of Kafka API {} is not decoded, so what it carries is missing.", version, key)});
  }
  if (const auto kind = consumer.evidence.other_group) {
    notes.push_back({fmt::format("{}_group", name_of(*kind)),
                     fmt::format("It is in a {} group, whose {} not read.", name_of(*kind),
                                 kind == GroupKind::share ? "fetches are" : "rebalances are")});
  }
  for (const auto& [error, count] : consumer.commit_failures) {
    notes.push_back({"commit_failures", fmt::format("{} failed with {}.", show_count(count, "commit"), error)});
  }
  if (consumer.totals.throttled > Duration::zero()) {
    notes.push_back({"throttled", fmt::format("A broker's quota held this process's fetches back for {}.",
                                              show(consumer.totals.throttled))});
  }
  const auto is_unnamed = [](const PartitionLag& lag) { return is_topic_id(lag.partition.topic); };
  if (std::ranges::any_of(consumer.partitions, is_unnamed)) {
    notes.push_back({"topic_name_unknown",
                     "A topic is shown by its ID: the client has not asked for metadata since whylag began to watch. "
                     "--brokers can look it up."});
  }
}

}  // namespace

std::optional<Note> note_on_unused_budgets(const std::vector<ConsumerReport>& consumers, const Thresholds& thresholds) {
  std::set<std::string> seen;
  for (const ConsumerReport& consumer : consumers) {
    for (const PartitionLag& lag : consumer.partitions) seen.insert(lag.partition.topic);
    for (const auto& [topic, totals] : consumer.totals.topics) seen.insert(topic);
  }
  std::vector<std::string> unseen;
  for (const auto& [topic, budget] : thresholds.topic_budgets) {
    if (!seen.contains(topic)) unseen.push_back(topic);
  }
  if (unseen.empty() || consumers.empty()) return std::nullopt;
  return Note{"budget_unused",
              fmt::format("--budget names {}, which no consumer here was seen to read. Check the spelling.",
                          fmt::join(unseen, " and "))};
}

std::vector<Note> notes_on(const ConsumerReport& consumer) {
  const Evidence& evidence = consumer.evidence;
  std::vector<Note> notes;
  if (consumer.exit)
    notes.push_back({"exited", fmt::format("The process {} during the window.", describe(*consumer.exit))});
  if (evidence.why_unhooked)
    notes.push_back({"no_hooks", "Offsets are ranges, and latency is an estimate: " + *evidence.why_unhooked});
  if (has_doubt(consumer, Doubt::handed_off) || consumer.verdict.target == kHandedOff) {
    notes.push_back({"handed_off",
                     "Other threads seem to do the work, and could not be tied to the records. Handler time and "
                     "latency leave them out."});
  }
  note_timestamps(consumer, notes);
  note_offsets(consumer, notes);
  const Duration lost =
      total_of(consumer.handler_time, [](const CauseTime& entry) { return entry.target == kLostEvents; });
  if (lost > Duration::zero()) {
    notes.push_back(
        {"lost_events",
         fmt::format("Events were lost for {} of handler time. Work in those gaps is not counted.", show(lost))});
  } else if (has_doubt(consumer, Doubt::lost_events)) {
    notes.push_back({"lost_events", "Events were lost or shed. Work in those gaps is not counted."});
  }
  if (consumer.totals.estimated_records > 0 && !evidence.is_read_from_state) {
    notes.push_back(
        {"sampled",
         fmt::format("To keep within --overhead, {:.1f}% of the records were followed one by one. The rest are "
                     "counted by their offsets, and their latency is an estimate.",
                     100 * consumer.totals.sampled_fraction())});
  }
  if (const auto hot = find_hot_partition(consumer)) {
    notes.push_back({"hot_partition", fmt::format("{} carries {:.0f}% of this consumer's traffic.",
                                                  show(hot->partition), 100 * hot->share)});
  }
  const bool blames_code = consumer.verdict.cause == Cause::cpu || consumer.verdict.cause == Cause::parse;
  const auto top = std::ranges::find_if(consumer.stacks, [](const SampledStack& each) {
    return each.is_on_cpu() && each.stack.frames.front() != Stack::kOthers;
  });
  if (blames_code && top != consumer.stacks.end() && top->stack.is_cut_short) {
    notes.push_back(
        {"stacks_cut_short", "Its stacks are cut short. Native code needs frame pointers for whole ones on the CPU."});
  }
  if (evidence.why_tasks_are_unread)
    notes.push_back({"no_stacks",
                     fmt::format("Its threads' stacks are not read: {}", as_sentence(*evidence.why_tasks_are_unread))});
  if (evidence.why_state_is_unread)
    notes.push_back({"no_client_state",
                     fmt::format("Its client's memory is not read: {}", as_sentence(*evidence.why_state_is_unread))});
  note_gaps_in_wire(consumer, notes);
  return notes;
}

}  // namespace whylag::diagnosis
