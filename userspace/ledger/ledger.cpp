#include "ledger/ledger.h"

#include <algorithm>
#include <utility>

#include "ledger/views.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostExitedConsumers = 1000;
constexpr std::size_t kSmallestShed = 2000;

}  // namespace

Ledger::Ledger(Thresholds thresholds, Clocks start, bool is_periodic)
    : settings_(std::make_unique<Settings>(Settings{std::move(thresholds), start, is_periodic})) {}

Ledger::~Ledger() = default;

void Ledger::add(Observation&& observation) {
  const Pid pid = observation.pid;
  const Instant time = observation.time;
  auto process = running_.find(pid);
  if (process == running_.end()) {
    const auto& what = observation.what;
    if (std::holds_alternative<ThreadExited>(what) || std::holds_alternative<ProcessExited>(what) ||
        std::holds_alternative<LookedUp>(what) || std::holds_alternative<RingFull>(what))
      return;
    process =
        running_.emplace(pid, std::make_unique<Views>(pid, *settings_, std::max(time, settings_->start.monotonic)))
            .first;
  }
  Views& views = *process->second;
  views.add(observation);
  if (!views.leading().has_exited()) return;
  for (ConsumerReport& report : views.report(time)) exited_.push_back(std::move(report));
  while (exited_.size() > kMostExitedConsumers) exited_.pop_front();
  running_.erase(process);
}

std::vector<ConsumerReport> Ledger::close(Instant now) {
  std::vector<ConsumerReport> reports{exited_.begin(), exited_.end()};
  for (const auto& [pid, process] : running_) {
    process->close(now, true);
    std::ranges::move(process->report(now), std::back_inserter(reports));
  }
  return reports;
}

std::vector<ConsumerReport> Ledger::cut(Interval snapshot) {
  std::vector<ConsumerReport> reports;
  std::ranges::move(std::exchange(exited_, {}), std::back_inserter(reports));
  for (const auto& [pid, process] : running_) {
    if (!process->is_settled(snapshot.end)) continue;
    process->close(snapshot.begin, false);
    std::ranges::move(process->report(snapshot.end), std::back_inserter(reports));
    process->restart(snapshot.end);
  }
  return reports;
}

void Ledger::step_clock(Instant now, Duration step) {
  settings_->start.wall += step;
  settings_->clock_stepped_at = now;
}

bool Ledger::shed(Instant now) {
  const auto largest = std::ranges::max_element(running_, {}, [](const auto& entry) { return entry.second->size(); });
  if (largest == running_.end() || largest->second->size() < kSmallestShed) return false;
  largest->second = largest->second->afresh(largest->first, *settings_, now);
  return true;
}

std::vector<Wanted> Ledger::wanted() const {
  std::vector<Wanted> all;
  for (const auto& [pid, process] : running_) std::ranges::move(process->leading().wanted(), std::back_inserter(all));
  return all;
}

std::size_t Ledger::consumer_count() const {
  std::size_t count = exited_.size();
  for (const auto& [pid, process] : running_) count += process->leading().consumer_count();
  return count;
}

}  // namespace whylag::ledger
