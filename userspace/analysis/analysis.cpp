#include "analysis/analysis.h"

namespace whylag::analysis {

void Analysis::add(Event&& event) {
  const Pid pid = event.pid;
  const Instant time = std::max(event.time, settings_.start.monotonic);
  if (const auto* stepped = std::get_if<ClockStepped>(&event.what)) {
    settings_.start.wall += stepped->step;
    settings_.clock_stepped_at = stepped->noticed;
  }
  if (holds<MemoryShort>(event.what) && can_shed()) shed(time);
  if (holds<ServesKafka>(event.what) && servers_.insert(pid).second) running_.erase(pid);
  if (holds<ProcessExited>(event.what)) servers_.erase(pid);
  if (tell_parent(event)) return;
  // These say nothing of a process that is not already known.
  const bool is_aftermath =
      holds<ThreadExited, ProcessExited, LookedUp, RingFull, ConnectionLost, HooksWithdrawn>(event.what);
  if (holds<ClockStepped, MemoryShort, SnapshotEnded>(event.what) || servers_.contains(pid) ||
      (is_aftermath && !running_.contains(pid)))
    return;
  const auto [entry, is_new] = running_.try_emplace(pid, pid, settings_, time);
  if (is_new) share_room();
  Process& process = entry->second;
  process.add(std::move(event));
  if (!process.has_exited()) return;
  std::ranges::move(process.end_period(time, true), std::back_inserter(exited_));
  while (exited_.size() > kMostExitedConsumers) exited_.pop_front();
  running_.erase(pid);
}

void Analysis::share_room() {
  const std::size_t share = short_at_ ? 0 : kMostSingleRecords / std::max<std::size_t>(running_.size(), 1);
  settings_.room_for_records = std::max(share, kFewestSingleRecords);
}

// Records lose their trace IDs before any is forgotten.
void Analysis::shed(Instant now) {
  if (std::exchange(short_at_, now))
    return std::ranges::max_element(running_, {}, [](const auto& entry) { return entry.second.size(); })
        ->second.shed(now);
  share_room();
  for (auto& [pid, process] : running_) process.coarsen(now);
}

bool Analysis::tell_parent(const Event& event) {
  if (const auto* found = std::get_if<ChildFound>(&event.what))
    open_bounded(consumers_of_children_, found->child, kMostThreads) = event.pid;
  const Pid* consumer = find_in(consumers_of_children_, event.pid);
  if (consumer == nullptr) return false;
  Process* parent = find_in(running_, *consumer);
  const Process* own = find_in(running_, event.pid);
  const bool is_consumer = own != nullptr && own->consumer_count() > 0;
  if (parent != nullptr && parent != own && !is_consumer) parent->add_from_child(event);
  if (parent == nullptr || is_consumer || holds<ProcessExited, ServesKafka>(event.what))
    consumers_of_children_.erase(event.pid);
  return own == nullptr && (is_threads_activity(event) || holds<ConnectionChanged>(event.what));
}

std::vector<ConsumerReport> Analysis::end_period(Interval snapshot, bool is_last) {
  std::vector<ConsumerReport> reports;
  std::ranges::move(std::exchange(exited_, {}), std::back_inserter(reports));
  std::vector<Pid> renewed;
  for (auto& [pid, process] : running_) {
    if (!is_last && !process.is_acquainted(snapshot.end)) continue;
    std::ranges::move(process.end_period(snapshot.begin, is_last), std::back_inserter(reports));
    if (process.has_lost_source()) renewed.push_back(pid);
  }
  for (const Pid pid : renewed) {
    const auto old = running_.extract(pid);
    old.mapped().introduce_to(running_.try_emplace(pid, pid, settings_, snapshot.begin).first->second, snapshot.begin);
  }
  if (short_at_ && snapshot.end - *short_at_ > kMemory) short_at_.reset();
  share_room();
  return reports;
}

bool Analysis::can_shed() const {
  return std::ranges::any_of(running_, [](const auto& entry) { return entry.second.size() >= kSmallestShed; });
}

std::vector<Wanted> Analysis::wanted() const {
  std::vector<Wanted> all;
  for (const auto& [pid, process] : running_) std::ranges::move(process.wanted(), std::back_inserter(all));
  return all;
}

std::size_t Analysis::consumer_count() const {
  std::size_t count = exited_.size();
  for (const auto& [pid, process] : running_) count += process.consumer_count();
  return count;
}

}  // namespace whylag::analysis
