#include "ledger/ledger.h"

#include "ledger/views.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostExitedConsumers = 1000;

}  // namespace

Ledger::Ledger(Thresholds thresholds, Clocks start)
    : settings_(std::make_unique<Settings>(Settings{std::move(thresholds), start})) {}

Ledger::~Ledger() = default;

void Ledger::add(Observation observation) {
  const Pid pid = observation.pid;
  const Instant time = observation.time;
  const bool may_follow_exit =
      std::holds_alternative<ThreadExited>(observation.what) || std::holds_alternative<LookedUp>(observation.what);
  if (may_follow_exit && !running_.contains(pid)) return;
  std::unique_ptr<Views>& process = running_[pid];
  if (!process) process = std::make_unique<Views>(pid, *settings_);
  process->add(std::move(observation));
  if (!process->leading().has_exited()) return;

  for (ConsumerReport& report : process->report(time)) exited_.push_back(std::move(report));
  while (exited_.size() > kMostExitedConsumers) exited_.pop_front();
  running_.erase(pid);
}

std::vector<ConsumerReport> Ledger::close(Instant now) {
  std::vector<ConsumerReport> reports{exited_.begin(), exited_.end()};
  for (const auto& [pid, process] : running_) {
    process->close(now);
    for (ConsumerReport& report : process->report(now)) reports.push_back(std::move(report));
  }
  return reports;
}

void Ledger::restart(Instant now) {
  exited_.clear();
  for (const auto& [pid, process] : running_) process->restart(now);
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
