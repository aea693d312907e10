#include "clients/light_tasks.h"

namespace whylag::clients {
namespace {

constexpr std::size_t kMostReadInOneLook = 24;
constexpr std::size_t kMostOriginsKnown = 4096;
constexpr unsigned kFruitlessReadingsForFree = 4;
constexpr unsigned kMostDoublings = 6;
constexpr Duration kBetweenReadingsOfOneWait = std::chrono::milliseconds{300};
constexpr Duration kFirstBackOff = std::chrono::milliseconds{100};

// Where the runtime does not show whether it has run, a wait for a peer is taken to go on, and the peer's call tells.
bool is_same_wait(const LightTasks::Reading& before, const LightTasks::Reading& now) {
  return before.wait_id == now.wait_id && before.seen.socket == now.seen.socket &&
         before.seen.stack == now.seen.stack &&
         (now.wait_id != 0 || now.seen.awaiting == Awaiting::peer || now.employment == Employment::with_record);
}

}  // namespace

void LightTasks::look_over(const std::vector<runtimes::ListedTask>& listed, Instant now, const Read& read,
                           const Tell& tell) {
  std::vector<std::pair<const runtimes::ListedTask*, Known*>> due;
  for (const runtimes::ListedTask& task : listed) {
    if (thread_of(task.id) != Tid{}) continue;
    const auto [entry, is_new] = known_.try_emplace(task.id, Known{task.runs, now});
    Known& known = entry->second;
    known.is_listed = true;
    const bool has_run = std::exchange(known.runs, task.runs) != task.runs;
    if (has_run) end_wait(task.id, known, now, tell);
    const bool is_still_idle = known.idle_at != 0 && known.idle_at == task.place;
    if (!has_run && !is_still_idle && (!is_new || task.runs == 0) && now >= known.next_reading)
      due.emplace_back(&task, &known);
  }
  std::ranges::stable_sort(due, {}, [](const auto& each) { return each.second->next_reading; });
  if (origins_.size() >= kMostOriginsKnown) origins_.clear();
  for (std::size_t left = kMostReadInOneLook; const auto& [task, known] : due) {
    if (now < origins_[task->origin].next_reading && !known->last) continue;
    examine(*task, *known, now, read, tell);
    if (--left == 0) break;
  }
  for (auto entry = known_.begin(); entry != known_.end();) {
    const bool is_listed = std::exchange(entry->second.is_listed, false);
    if (!is_listed) end_wait(entry->first, entry->second, now, tell);
    entry = is_listed ? std::next(entry) : known_.erase(entry);
  }
  looked_at_ = now;
}

void LightTasks::examine(const runtimes::ListedTask& task, Known& known, Instant now, const Read& read,
                         const Tell& tell) {
  std::optional<Reading> reading = read(task.id);
  const bool is_own = reading && reading->seen.stack.code;
  Origin& origin = origins_[task.origin];
  origin.fruitless_readings = is_own ? 0 : origin.fruitless_readings + 1;
  if (origin.fruitless_readings > kFruitlessReadingsForFree) {
    const unsigned doublings = std::min(origin.fruitless_readings - kFruitlessReadingsForFree, kMostDoublings);
    origin.next_reading = now + kFirstBackOff * (1U << doublings);
  }
  const bool is_of_note = is_own && reading->employment != Employment::idle;
  const bool is_still = task.runs != 0 || (is_of_note && known.last && is_same_wait(*known.last, *reading));
  if (!is_still || !is_of_note) end_wait(task.id, known, now, tell);
  known.next_reading = is_of_note || task.runs == 0 ? now + kBetweenReadingsOfOneWait : Instant::max();
  // Only a reading shows that a coroutine has moved on.
  if (task.runs == 0 && reading && reading->employment != Employment::none) known.next_reading = now;
  if (reading && reading->employment == Employment::idle) known.idle_at = task.place;
  if (!is_of_note) return;
  known.last = std::make_unique<Reading>(std::move(*reading));
  TaskSeen seen = known.last->seen;
  seen.is_worker = known.last->employment >= Employment::busy;
  if (!is_still || now - known.told_at < kBetweenReadingsOfOneWait ||
      (!seen.is_worker && seen.awaiting != Awaiting::peer))
    return;
  known.told_at = now;
  seen.duty = seen.is_worker ? Duty::handling : Duty::unknown;
  seen.still_for = now - known.still_since;
  tell(std::move(seen));
}

void LightTasks::end_wait(TaskId task, Known& known, Instant now, const Tell& tell) const {
  if (known.told_at != Instant{}) tell({.task = task, .has_ended = true, .since_last_reading = now - looked_at_});
  known = {.runs = known.runs, .still_since = now};
}

}  // namespace whylag::clients
