#include "diagnosis/diagnosis.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "diagnosis/lateness.h"
#include "diagnosis/notes.h"
#include "diagnosis/proof.h"
#include "diagnosis/stalls.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

std::optional<Trend> trend_of(const ConsumerReport& consumer) {
  const auto& rates = consumer.evidence.rates;
  constexpr double kSteadyShare = 0.1;
  constexpr double kSteadyRecords = 10;
  if (!rates) return std::nullopt;
  const double change = rates->in - rates->out;
  const double noise =
      std::max(kSteadyShare * std::max(rates->in, rates->out), kSteadyRecords / to_seconds(rates->measured_over));
  const auto is_caught_up = [](const PartitionLag& each) { return each.records == 0; };
  const bool has_no_lag = !consumer.partitions.empty() && std::ranges::all_of(consumer.partitions, is_caught_up);
  if (std::abs(change) <= noise || (change > 0 && has_no_lag)) return Trend::steady;
  return change > 0 ? Trend::growing : Trend::shrinking;
}

// What a process has in common with the one that replaces it. A container outside Kubernetes may get a new name.
auto program_of(const ConsumerReport& consumer) {
  const Place& place = consumer.place;
  return std::tie(consumer.group, place.name_space, place.pod.empty() ? consumer.executable : place.container);
}

Ruling crashing(const Case& at) {
  std::vector<ProcessExited> exits;
  for (const ConsumerReport& other : at.all) {
    if (other.exit && is_crash(*other.exit) && program_of(other) == program_of(at.consumer))
      exits.push_back(*other.exit);
  }
  if (exits.size() < 2) return std::nullopt;
  Verdict crashed =
      verdict(State::crashing,
              fmt::format("This consumer crashed {} times in {}, once every {}. The last process {}.", exits.size(),
                          show(at.window), show(at.window / exits.size()), describe(exits.back())),
              exits.back().reason == ExitReason::oom ? "Raise its memory limit, or fetch less at a time."
                                                     : "Read its logs. Each restart also rebalances the group.");
  crashed.more_consumers_help = false;
  return crashed;
}

// Nothing if it is healthy.
Ruling judge(const Case& at) {
  for (const auto rule : std::array{crashing, stuck, held_back, unreadable, still_rebalancing, late, unproven}) {
    if (Ruling ruling = rule(at)) return ruling;
  }
  return std::nullopt;
}

// The proof of health is an upper bound too.
void hold_within(Latency& latency, Duration budget) {
  for (Estimate* each : {&latency.p50, &latency.p95, &latency.p99})
    each->most = std::max(std::min(each->most.value_or(budget), budget), each->value);
}

// Where a pool's verdict is not known, its records may only seem to be finished, unless one call is all that is in
// doubt.
bool are_ends_in_doubt(const ConsumerReport& consumer) {
  const auto is_open_call = [](const SlowWork& work) {
    return work.in_progress && total_of(work.causes, Cause::call) > work.time / 2;
  };
  const bool is_clock_in_doubt = consumer.totals.records_from_the_future > 0;
  return consumer.attribution == Attribution::process && !is_clock_in_doubt &&
         std::ranges::none_of(consumer.slow_work, is_open_call);
}

void leave_open(Latency& latency) {
  for (Estimate* each : {&latency.p50, &latency.p95, &latency.p99}) each->most.reset();
}

// A first join is a restart if another process of the same program has left the group before it.
void name_restarts(std::vector<ConsumerReport>& consumers) {
  std::set<decltype(program_of(consumers.front()))> exited;
  for (ConsumerReport& consumer : consumers) {
    for (Rebalance& rebalance : consumer.rebalances) {
      if (rebalance.trigger == Trigger::startup && exited.contains(program_of(consumer)))
        rebalance.trigger = Trigger::restart;
    }
    if (consumer.exit) exited.insert(program_of(consumer));
  }
}

}  // namespace

bool is_crash(const ProcessExited& exit) {
  constexpr int kKilledBy = 128;  // shells and the JVM exit with this plus the signal
  return exit.reason != ExitReason::success && exit.reason != ExitReason::unknown && exit.signal != SIGTERM &&
         exit.signal != SIGINT && exit.code != kKilledBy + SIGTERM && exit.code != kKilledBy + SIGINT;
}

void diagnose(std::vector<ConsumerReport>& consumers, const Thresholds& thresholds, Duration window) {
  name_restarts(consumers);
  for (ConsumerReport& consumer : consumers) {
    // A batch that is filling makes lag rise and fall whatever the rates.
    const bool is_batching = leading(consumer.evidence.late_time).value_or(CauseTime{}).cause == Cause::batching;
    const auto trend = is_batching ? std::nullopt : trend_of(consumer);
    const Case at{consumer, consumers, thresholds, trend, window};
    const Ruling ruling = judge(at);
    if (!ruling && consumer.latency) hold_within(*consumer.latency, thresholds.largest_budget());
    if (ruling && ruling->state == State::unknown && consumer.latency && are_ends_in_doubt(consumer))
      leave_open(*consumer.latency);
    consumer.verdict = ruling ? *ruling : healthy(at);
    consumer.verdict.trend = trend;
    consumer.notes = notes_on(consumer);
  }
  std::ranges::stable_sort(consumers, {}, [](const ConsumerReport& each) { return urgency_of(each.verdict.state); });
}

void diagnose(Report& report, const Thresholds& thresholds) {
  diagnose(report.consumers, thresholds, report.length);
  if (auto unused = note_on_unused_budgets(report.consumers, thresholds))
    report.probe.notes.push_back(std::move(*unused));
  for (ConsumerReport& each : report.consumers)
    each.notes.insert(each.notes.end(), report.probe.notes.begin(), report.probe.notes.end());
}

}  // namespace whylag::diagnosis
