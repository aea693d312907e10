#include "ledger/views.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostSlowCalls = 2000;
constexpr Duration kReadingTime = std::chrono::milliseconds{20};

// Why the wire's view is the better one. Empty if it is not.
std::string_view shortfall_of(const ConsumerReport& marked, const ConsumerReport& wire, Runtime runtime) {
  const Evidence& evidence = marked.evidence;
  if (marked.handlers == 0 && runtime == Runtime::jvm && !evidence.polled_by_changing_threads)
    return "no poll was seen.";
  if (!wire.latency) return {};
  if (evidence.polled_by_changing_threads) return "changing threads poll this client.";
  if (!evidence.handed_off || evidence.handed_off->empty()) return {};
  // The wire's view must have seen most of what those threads did.
  const Duration seen = total_of(wire.handler_time) - total_of(wire.handler_time, Cause::idle);
  const CauseTime& most = evidence.handed_off->front();
  const bool is_missed = total_of(wire.handler_time, most.cause) == Duration::zero() || seen < most.time / 20;
  return is_missed ? "" : "the polling thread hands records to other threads.";
}

}  // namespace

void Views::add(Observation observation) {
  const auto* taken = std::get_if<RecordTaken>(&observation.what);
  if (const auto topic = taken != nullptr ? marked_.topic_shown_by(*taken) : std::nullopt) {
    for (Process* view : {&marked_, &wire_})
      view->add({.time = observation.time, .pid = observation.pid, .what = KafkaFact{.what = *topic}});
  }
  if (auto* fact = std::get_if<KafkaFact>(&observation.what)) fetches_.add(observation.time, *fact);
  if (auto* call = std::get_if<CallStack>(&observation.what)) {
    slow_calls_.push_back({observation.time, observation.tid, std::move(call->stack)});
    if (slow_calls_.size() > kMostSlowCalls) slow_calls_.pop_front();
  }
  wire_.add(observation);
  marked_.add(std::move(observation));
}

std::vector<ConsumerReport> Views::report(Instant now) const {
  std::vector<ConsumerReport> reports = choose(now);
  for (ConsumerReport& report : reports) {
    fetches_.complete(report, leading().logs(), now);
    for (SlowWork& work : report.slow_work) add_stack(work);
  }
  return reports;
}

// With no thread to go by, the stack must be that of the only slow call answered as the work ended.
void Views::add_stack(SlowWork& work) const {
  if (work.causes.empty() || work.causes.front().cause != Cause::call) return;
  const Instant end = work.start + work.time;
  const bool has_thread = work.handler != kWholeProcess;
  std::set<Stack> stacks;
  for (auto call =
           std::ranges::lower_bound(slow_calls_, has_thread ? work.start : end - kReadingTime, {}, &SlowCall::answered);
       call != slow_calls_.end() && call->answered <= (has_thread ? end : end + kReadingTime); ++call) {
    if (!has_thread || call->thread == work.handler) stacks.insert(call->stack);
  }
  if (stacks.size() == 1) work.stack = *stacks.begin();
}

std::vector<ConsumerReport> Views::choose(Instant now) const {
  std::vector<ConsumerReport> from_wire = wire_.report(now);
  std::vector<ConsumerReport> reports = marked_.follows_threads() ? marked_.report(now) : std::vector<ConsumerReport>{};
  if (reports.empty()) return from_wire;
  for (ConsumerReport& report : reports) {
    // A consumer that assigns its own partitions may show its group only to the agent.
    const bool is_only = reports.size() == 1 && from_wire.size() == 1;
    const auto wire = is_only ? from_wire.begin() : std::ranges::find(from_wire, report.group, &ConsumerReport::group);
    if (wire == from_wire.end()) continue;
    // An idle fetch session names no partition.
    report.evidence.fetches_are_empty = report.records == 0U && wire->evidence.fetches_are_empty;
    const std::string_view shortfall = shortfall_of(report, *wire, marked_.runtime());
    if (shortfall.empty()) continue;
    if (report.group) wire->group = report.group;
    if (report.evidence.handed_off) wire->attribution = Attribution::process;
    report = *wire;
    report.evidence.why_unhooked = shortfall;
  }
  return reports;
}

}  // namespace whylag::ledger
