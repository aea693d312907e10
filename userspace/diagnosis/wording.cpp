#include "diagnosis/wording.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

std::string waiting_for_delivery(const std::string& target) {
  const std::map<std::string_view, std::string_view> words{
      {name_of(Delay::fetch_min_bytes), "the broker waited for fetch.min.bytes to gather"},
      {name_of(Delay::fetch_backoff), "its client held back the next fetch"},
      {name_of(Delay::quota), "a broker's quota throttled its fetches"},
      {name_of(Delay::open_transaction), "an open transaction held the records back"},
      {name_of(Delay::broker), "the broker was slow to answer"},
      {name_of(Delay::network), "the network held its fetches up"},
      {name_of(Delay::producer), "the records had not yet reached the broker"},
      {name_of(Delay::paused), "its client did not ask for the records"},
      {name_of(Delay::fetch_error), "the broker answered its fetches with an error"},
      {name_of(Delay::no_answer), "its fetches went unanswered"},
      {name_of(Delay::refetch), "its client threw fetched records away and fetched them again"},
      {name_of(Delay::unowned), "no member of the group had the partition"},
  };
  return words.contains(target) ? fmt::format("idle, while {}", words.at(target))
                                : "waiting for records to be delivered";
}

}  // namespace

std::string peer_of(const CauseTime& call) {
  if (call.target.empty()) return "a peer";
  if (call.kind == kCommit || call.kind == kProduce) return fmt::format("a {} to {}", call.kind, call.target);
  if (call.kind == name_of(Protocol::dns)) return "the DNS server " + call.target;
  const std::string host = call.name().empty() ? call.target : fmt::format("{} ({})", call.name(), call.target);
  return call.kind.empty() ? host : call.kind + " " + host;
}

void append(std::string& text, const std::string& sentence) {
  text += (text.empty() || sentence.empty() ? "" : " ") + sentence;
}

std::string doing(const CauseTime& cause) {
  const std::string& target = cause.target;
  switch (cause.cause) {
    case Cause::call:
      return "waiting on " + peer_of(cause) + (cause.operation().empty() ? "" : " for " + cause.operation());
    case Cause::disk: return target.empty() ? "waiting on the disk" : "waiting on the disk for " + target;
    case Cause::parse: return "parsing " + target;
    case Cause::cpu: return "computing";
    case Cause::cpu_wait: return target == "throttled" ? "throttled by its CPU limit" : "waiting for a free CPU";
    case Cause::lock:
      if (target.starts_with('/') || target.starts_with("...")) return "waiting for a lock on " + target;
      return target.empty() ? "waiting for another thread" : "waiting for another thread (" + target + ")";
    case Cause::gc: return "stopped for garbage collection";
    case Cause::sleep: return "sleeping";
    case Cause::pipe: return "blocked writing to " + target;
    case Cause::rebalance: return "waiting for a rebalance";
    case Cause::batching: return "holding records while a batch filled";
    case Cause::stopped: return "stopped: the process got SIGSTOP, is in a debugger, or is frozen";
    case Cause::idle:
    case Cause::delivery: return waiting_for_delivery(target);
    case Cause::unknown: break;
  }
  return target == kLostEvents ? "unobserved, because events were lost" : "in a wait that whylag cannot name";
}

std::string how_late(const ConsumerReport& consumer, const Thresholds& thresholds, std::optional<Trend> trend) {
  std::string text;
  const auto excess = [&](const PartitionLag& lag) {
    return lag.least_age - thresholds.budget_of(lag.partition.topic);
  };
  const auto oldest = std::ranges::max_element(consumer.partitions, {}, excess);
  if (oldest != consumer.partitions.end() && excess(*oldest) > Duration::zero())
    text = fmt::format("{} is {}{} behind", show(oldest->partition), oldest->age ? "" : "at least ",
                       show(oldest->least_age));
  for (const auto& [topic, p99] : consumer.evidence.p99_by_topic) {
    if (!text.empty() || p99.value <= thresholds.budget_of(topic)) continue;
    const bool do_bounds_tell = p99.most || p99.least > thresholds.budget_of(topic);
    text =
        fmt::format("The p99 latency of {} is {}, against a budget of {}", topic,
                    do_bounds_tell ? show(p99) : "estimated at " + show(p99.value), show(thresholds.budget_of(topic)));
  }
  if (const Duration time = consumer.evidence.saturated_for; text.empty() && time > Duration::zero())
    text = fmt::format("It has had no pause for {}, while more records have come", show(time));
  if (text.empty())
    text =
        fmt::format("It is working through records that it fetched over {} ago", show(consumer.evidence.backlog_age));
  if (const auto& rates = consumer.evidence.rates; rates && trend && trend != Trend::steady) {
    text += fmt::format(", and lag is {}: {:.0f}/s in, {:.0f}/s out", name_of(*trend), rates->in, rates->out);
  }
  return text + ".";
}

std::string list_of(std::vector<TopicPartition> partitions) {
  std::ranges::sort(partitions);
  partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
  std::vector<std::string> names(partitions.size());
  std::ranges::transform(partitions, names.begin(), [](const TopicPartition& each) { return show(each); });
  return list_of(std::move(names));
}

std::string list_of(std::vector<std::string> names) {
  constexpr std::size_t kMostNamed = 8;
  if (const std::size_t count = names.size(); count > kMostNamed) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("{} more", count - kMostNamed));
  }
  if (names.size() < 2) return names.empty() ? "" : names.front();
  return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::string tls_remedy(const Evidence& evidence) { return evidence.why_tls_is_unread.value_or("use --tls."); }

std::string why_no_partitions(const Evidence& evidence) {
  if (evidence.topic_errors.empty())
    return "The group may have more members than partitions, or its subscription may match no topic.";
  const auto& [topic, error] = *evidence.topic_errors.begin();
  return fmt::format("The broker answers {} for the topic {}.", error, topic);
}

std::string describe(const ProcessExited& exit) {
  if (exit.reason == ExitReason::unknown) return "exited unseen, or left the scope";
  if (exit.reason == ExitReason::oom) return "was killed for lack of memory";
  if (exit.signal) return fmt::format("was killed by signal {}", *exit.signal);
  return fmt::format("exited with status {}", exit.code.value_or(0));
}

}  // namespace whylag::diagnosis
