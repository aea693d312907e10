#include "diagnosis/notes.h"

#include <algorithm>

#include "diagnosis/advice.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

void note_gaps_in_wire(const ConsumerReport& consumer, std::vector<Note>& notes) {
  if (const std::string& why = consumer.evidence.why_tls_is_unread; !why.empty()) {
    const char* calls =
        consumer.precision == Precision::range ? " A wait on a TLS peer that could be a broker counts as idle." : "";
    notes.push_back({"tls", fmt::format("Its Kafka connections use TLS, so end offsets, commits, arrival times and "
                                        "rebalance triggers are missing: {}{}",
                                        why, calls)});
  } else if (std::ranges::any_of(consumer.partitions, [](const PartitionLag& lag) { return !lag.end; })) {
    notes.push_back(
        {"end_unseen",
         "A partition's end offset was not seen. A client whose buffer is full stops fetching; watch for longer."});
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
  if (consumer.evidence.throttled > Duration::zero()) {
    notes.push_back({"throttled", fmt::format("A broker's quota held this process's fetches back for {}.",
                                              show(consumer.evidence.throttled))});
  }
  const auto is_unnamed = [](const PartitionLag& lag) { return is_topic_id(lag.partition.topic); };
  if (std::ranges::any_of(consumer.partitions, is_unnamed)) {
    notes.push_back({"topic_name_unknown",
                     "A topic is shown by its ID: the client has not asked for metadata since whylag began to watch. "
                     "--brokers can look it up."});
  }
}

}  // namespace

std::vector<Note> notes_on(const ConsumerReport& consumer) {
  const Evidence& evidence = consumer.evidence;
  std::vector<Note> notes;
  if (consumer.exit)
    notes.push_back({"exited", fmt::format("The process {} during the window.", describe(*consumer.exit))});
  if (!evidence.why_unhooked.empty())
    notes.push_back({"no_hooks", "Offsets are ranges, and latency is an estimate: " + evidence.why_unhooked});
  if (evidence.handed_off) {
    notes.push_back({"handed_off",
                     "Other threads were busier than the one that polls, and seem to do the work. Handler time and "
                     "latency cover the polling thread alone."});
  }
  if (evidence.polled_by_changing_threads) {
    notes.push_back({"handed_off", "Changing threads poll this client, so no thread's time can be tied to a record."});
  }
  if (evidence.clock_was_stepped) {
    notes.push_back({"clock_skew",
                     "This host's clock was stepped during the window, so the latency of the records that were then on "
                     "their way is too low."});
  } else if (evidence.records_from_the_future > 0) {
    notes.push_back({"clock_skew",
                     fmt::format("{} had a timestamp in the future, by up to {}: the producer's clock is ahead of this "
                                 "host's. Their latency counts from when they were first seen here, and is too low.",
                                 show_count(evidence.records_from_the_future, "record"), show(evidence.clock_skew))});
  }
  const Duration lost =
      total_of(consumer.handler_time, [](const CauseTime& entry) { return entry.target == kLostEvents; });
  if (lost > Duration::zero()) {
    notes.push_back(
        {"lost_events",
         fmt::format("Events were lost for {} of handler time. Work in those gaps is not counted.", show(lost))});
  } else if (evidence.has_gaps) {
    notes.push_back({"lost_events", "Events were lost or shed. Work in those gaps is not counted."});
  }
  if (consumer.totals.estimated_records > 0) {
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
  if (blames_code && !consumer.stacks.empty() && consumer.stacks.front().stack.is_cut_short) {
    notes.push_back(
        {"stacks_cut_short",
         "Its stacks are cut short. Whole ones need frame pointers, and for the JVM, Node and Python a perf map."});
  }
  note_gaps_in_wire(consumer, notes);
  return notes;
}

}  // namespace whylag::diagnosis
