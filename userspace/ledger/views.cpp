#include "ledger/views.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

// Why the wire's view is the better one. Empty if it is not.
std::string_view shortfall_of(const ConsumerReport& marked, const ConsumerReport& wire, Runtime runtime) {
  const Evidence& evidence = marked.evidence;
  if (marked.handlers == 0 && runtime == Runtime::jvm && !evidence.polled_by_changing_threads)
    return "no poll was seen.";
  if (!wire.latency) return {};
  if (evidence.polled_by_changing_threads) return "changing threads poll this client.";
  return evidence.handed_off ? "the polling thread hands records to other threads." : "";
}

}  // namespace

void Views::add(Observation observation) {
  const auto* taken = std::get_if<RecordTaken>(&observation.what);
  if (const auto topic = taken != nullptr ? marked_.topic_shown_by(*taken) : std::nullopt) {
    for (Process* view : {&marked_, &wire_})
      view->add({.time = observation.time, .pid = observation.pid, .what = KafkaFact{.what = *topic}});
  }
  wire_.add(observation);
  marked_.add(std::move(observation));
}

std::vector<ConsumerReport> Views::report(Instant now) const {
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
