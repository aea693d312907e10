#include "analysis/analysis.h"

#include "analysis/process.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostExitedConsumers = 1000;
constexpr std::size_t kSmallestShed = 2000;

// These say nothing of a process that is not already known.
bool is_aftermath(const Event& event) {
  const auto& what = event.what;
  return std::holds_alternative<ThreadExited>(what) || std::holds_alternative<ProcessExited>(what) ||
         std::holds_alternative<LookedUp>(what) || std::holds_alternative<RingFull>(what) ||
         std::holds_alternative<ConnectionLost>(what) || std::holds_alternative<SnapshotEnded>(what);
}

}  // namespace

Analysis::Analysis(Thresholds thresholds, Clocks start)
    : settings_(std::make_unique<Settings>(Settings{std::move(thresholds), start})) {}

Analysis::~Analysis() = default;

void Analysis::add(Event&& event) {
  const Pid pid = event.pid;
  const Instant time = std::max(event.time, settings_->start.monotonic);
  if (const auto* stepped = std::get_if<ClockStepped>(&event.what)) {
    settings_->start.wall += stepped->step;
    settings_->clock_stepped_at = stepped->noticed;
    return;
  }
  if (std::holds_alternative<MemoryShort>(event.what)) {
    if (Process* process = worth_shedding()) process->shed(time);
    return;
  }
  auto process = running_.find(pid);
  if (process == running_.end()) {
    if (is_aftermath(event)) return;
    process = running_.emplace(pid, std::make_unique<Process>(pid, *settings_, time)).first;
  }
  process->second->add(std::move(event));
  if (!process->second->has_exited()) return;
  std::ranges::move(process->second->end_period({time, time}, true), std::back_inserter(exited_));
  while (exited_.size() > kMostExitedConsumers) exited_.pop_front();
  running_.erase(process);
}

std::vector<ConsumerReport> Analysis::end_period(Interval snapshot, bool is_last) {
  std::vector<ConsumerReport> reports;
  std::ranges::move(std::exchange(exited_, {}), std::back_inserter(reports));
  for (const auto& [pid, process] : running_) {
    if (is_last || process->is_acquainted(snapshot.end))
      std::ranges::move(process->end_period(snapshot, is_last), std::back_inserter(reports));
  }
  return reports;
}

Process* Analysis::worth_shedding() const {
  const auto largest = std::ranges::max_element(running_, {}, [](const auto& entry) { return entry.second->size(); });
  return largest != running_.end() && largest->second->size() >= kSmallestShed ? largest->second.get() : nullptr;
}

std::vector<Wanted> Analysis::wanted() const {
  std::vector<Wanted> all;
  for (const auto& [pid, process] : running_) std::ranges::move(process->wanted(), std::back_inserter(all));
  return all;
}

std::size_t Analysis::consumer_count() const {
  std::size_t count = exited_.size();
  for (const auto& [pid, process] : running_) count += process->consumer_count();
  return count;
}

}  // namespace whylag::analysis
