#include "diagnosis/wording.h"

#include <algorithm>

#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

std::string peer_of(const CauseTime& call) {
  if (call.target.empty()) return "a peer";
  if (call.kind == "commit" || call.kind == "produce") return fmt::format("a {} to {}", call.kind, call.target);
  return call.kind.empty() ? call.target : call.kind + " " + call.target;
}

}  // namespace

std::string doing(const CauseTime& cause) {
  const std::string& target = cause.target;
  switch (cause.cause) {
    case Cause::call: return "waiting on " + peer_of(cause);
    case Cause::disk: return target.empty() ? "waiting on the disk" : "waiting on the disk for " + target;
    case Cause::parse: return "parsing " + target;
    case Cause::cpu: return "computing";
    case Cause::cpu_wait: return target == "throttled" ? "throttled by its CPU limit" : "waiting for a free CPU";
    case Cause::lock:
      return target.empty() ? "waiting for another thread" : "waiting for another thread (" + target + ")";
    case Cause::gc: return "stopped for garbage collection";
    case Cause::sleep: return "sleeping";
    case Cause::pipe: return "blocked writing to " + target;
    case Cause::rebalance: return "waiting for a rebalance";
    case Cause::idle:
    case Cause::delivery: return "waiting for records to be delivered";
    case Cause::unknown: break;
  }
  return target == kLostEvents ? "unobserved, because events were lost" : "in a wait that whylag cannot name";
}

std::string advice_for(const CauseTime& cause) {
  switch (cause.cause) {
    case Cause::call:
      if (cause.kind == "commit") return "Commit asynchronously, or less often.";
      if (cause.kind == "produce") return "Flush the producer once for many records, not for each.";
      return fmt::format("Look at {}, or make fewer calls to it. More consumers would add to its load.",
                         peer_of(cause));
    case Cause::disk:
    case Cause::parse:
      return "Keep the file's contents in memory between records, batch its writes, or use faster storage.";
    case Cause::cpu: return "Profile the handler, or spread the partitions over more consumers.";
    case Cause::cpu_wait:
      return cause.target == "throttled" ? "Raise the CPU limit."
                                         : "Give the consumer more CPU, or move its neighbours away.";
    case Cause::lock: return "Shorten what the other thread does while the handler waits for it.";
    case Cause::gc: return "Look at the heap's size and the allocation rate.";
    case Cause::sleep: return "Find the sleep in the handler: often a retry's backoff, or a rate limit.";
    case Cause::pipe: return fmt::format("Look at what reads {}: it is not keeping up.", cause.target);
    case Cause::rebalance:
      return "Find the member that keeps joining and leaving. Static membership (group.instance.id) and the "
             "cooperative-sticky assignor shorten pauses.";
    case Cause::idle:
    case Cause::delivery:
      return "The handler is not at fault. Look at the producer's linger, the fetch and batch settings, and the "
             "broker.";
    case Cause::unknown: break;
  }
  return "";
}

std::string how_late(const ConsumerReport& consumer, const Thresholds& thresholds, std::optional<Trend> trend) {
  std::string text;
  const auto oldest = std::ranges::max_element(consumer.partitions, {}, &PartitionLag::age);
  if (oldest != consumer.partitions.end() && oldest->age > thresholds.budget_of(oldest->partition.topic)) {
    text = fmt::format("{} is {} behind", show(oldest->partition), show(oldest->age.value_or(Duration{})));
  }
  for (const auto& [topic, p99] : consumer.evidence.p99_by_topic) {
    if (!text.empty() || p99 <= thresholds.budget_of(topic)) continue;
    text = fmt::format("The p99 latency of {} is {}, against a budget of {}", topic, show(p99),
                       show(thresholds.budget_of(topic)));
  }
  if (text.empty())
    text =
        fmt::format("It is working through records that it fetched over {} ago", show(consumer.evidence.backlog_age));
  if (const auto& rates = consumer.evidence.rates; rates && trend && trend != Trend::steady) {
    text += fmt::format(", and lag is {}: {:.0f}/s in, {:.0f}/s out", name_of(*trend), rates->in, rates->out);
  }
  return text + ".";
}

std::string describe(const ProcessExited& exit) {
  if (exit.reason == ExitReason::oom) return "was killed for lack of memory";
  if (exit.signal) return fmt::format("was killed by signal {}", *exit.signal);
  return fmt::format("exited with status {}", exit.code.value_or(0));
}

}  // namespace whylag::diagnosis
