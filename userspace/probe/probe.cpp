#include "probe/probe.h"

#include <algorithm>

#include "probe/events.h"

namespace whylag::probe {
namespace {

using namespace std::chrono_literals;

// An event is stamped before it enters its ring, and its thread may be preempted in between.
constexpr Duration kReorderWindow = 100ms;
constexpr Duration kInterimSnapshotEvery = 2s;
// A main thread that is awake does not show its client, but is asleep again within a few tries.
constexpr int kFirstRefreshes = 3;

}  // namespace

Result<std::unique_ptr<Probe>> Probe::start(const Options& options, const std::function<bool()>& is_cancelled) {
  std::unique_ptr<Probe> probe{new Probe};
  auto programs = Programs::load(options, [self = probe.get()](Bytes raw) { self->on_event(raw); });
  if (!programs) return fail(programs.error());
  probe->programs_ = std::move(*programs);
  probe->programs_->survey();
  for (int i = 0; i < kFirstRefreshes; ++i) {
    probe->programs_->drain(1ms);
    probe->refresh_clients();
  }
  const auto is_attaching = [](const auto& entry) { return entry.second.is_attaching(); };
  while (std::ranges::any_of(probe->processes_, is_attaching) && !is_cancelled()) {
    probe->programs_->drain(10ms);
    probe->refresh_clients();
  }

  probe->start_ = {now(), std::chrono::system_clock::now()};
  probe->programs_->open_window();
  probe->programs_->drain({});
  probe->watch_consumers();
  return probe;
}

void Probe::on_event(Bytes raw) {
  const auto header = read_event<wl_header>(raw);
  const Pid pid{header.pid};
  const auto process = processes_.find(pid);
  switch (header.type) {
    case WL_EVENT_PROCESS_WATCHED: needs_snapshot_ = true; [[fallthrough]];
    case WL_EVENT_PROCESS_NAMED:
    case WL_EVENT_JAVA_CLIENT:
    case WL_EVENT_TLS_CLIENT:
    case WL_EVENT_CLIENT_STARTED: {
      const auto event = read_event<wl_process>(raw);
      processes_.try_emplace(pid, *programs_, event).first->second.on_found(event, pending_);
      return;
    }
    case WL_EVENT_HOOK_ENTRY:
    case WL_EVENT_HOOK_RETURN:
      if (process != processes_.end()) process->second.librdkafka().on_mark(read_event<wl_mark>(raw), pending_);
      return;
    case WL_EVENT_RECORD:
      if (process != processes_.end()) process->second.librdkafka().on_record(read_event<wl_record>(raw), pending_);
      return;
    case WL_EVENT_CPU_SAMPLE:
    case WL_EVENT_CALL_STACK:
      if (process != processes_.end()) process->second.on_stack(read_event<wl_stack>(raw), pending_);
      return;
    case WL_EVENT_AGENT_READY:
      if (process != processes_.end()) process->second.on_agent_ready(header, pending_);
      return;
    case WL_EVENT_AGENT_MARK:
      if (process != processes_.end()) process->second.on_agent_mark(read_event<wl_record>(raw), pending_);
      break;
    case WL_EVENT_PROCESS_EXIT:
      if (process != processes_.end()) dispose_of(processes_.extract(process));
      watched_.erase(pid);
      break;
    default: break;
  }
  if (auto observation = translate(raw)) pending_.push_back(std::move(*observation));
}

void Probe::refresh_clients() {
  const Instant time = now();
  for (auto& [pid, process] : processes_) {
    process.refresh(time, pending_);
    if (auto hook = process.librdkafka().release_spent_hook(time)) dispose_of(std::move(*hook));
    if (auto hooks = process.release_useless_hooks(time)) dispose_of(std::move(*hooks));
  }
}

void Probe::watch_consumers() {
  for (const auto& [pid, process] : processes_) {
    if (!process.should_be_watched() || !watched_.insert(pid).second) continue;
    programs_->watch(process.kernel_pid(), pid);
    needs_snapshot_ = true;
  }
  if (std::exchange(needs_snapshot_, false)) programs_->snapshot(WL_SNAPSHOT_NEW_THREADS);

  // On the wire's view all of a process's threads are read together, so none may stay silent in a long wait.
  if (now() < next_interim_snapshot_) return;
  next_interim_snapshot_ = now() + kInterimSnapshotEvery;
  if (!processes_.empty()) programs_->snapshot(WL_SNAPSHOT_INTERIM);
}

std::vector<Observation> Probe::collect(Duration timeout) {
  programs_->drain(timeout);
  const Instant watermark = now() - kReorderWindow;
  programs_->drain({});
  refresh_clients();
  watch_consumers();
  return take_until(watermark);
}

Probe::Rest Probe::finish() {
  programs_->drain({});
  programs_->snapshot(WL_SNAPSHOT_LAST);
  const Instant end = now();
  programs_->drain({});
  return {end, take_until(end)};
}

Probe::Rest Probe::peek() {
  programs_->drain({});
  const Instant asked = now();
  programs_->snapshot(WL_SNAPSHOT_INTERIM);
  const Instant end = now();
  programs_->drain({});
  std::ranges::stable_sort(pending_, {}, &Observation::time);
  Rest rest{end, {pending_.begin(), std::ranges::upper_bound(pending_, end, {}, &Observation::time)}};
  for (Observation& observation : rest.observations) {
    if (auto* wait = std::get_if<Wait>(&observation.what); wait != nullptr && observation.time >= asked)
      wait->is_interim = false;
  }
  return rest;
}

std::vector<Observation> Probe::take_until(Instant watermark) {
  std::ranges::stable_sort(pending_, {}, &Observation::time);
  const auto later = std::ranges::upper_bound(pending_, watermark, {}, &Observation::time);
  std::vector<Observation> ready{std::make_move_iterator(pending_.begin()), std::make_move_iterator(later)};
  pending_.erase(pending_.begin(), later);
  return ready;
}

template <typename Hooks>
void Probe::dispose_of(Hooks hooks) {
  std::erase_if(disposals_, [](const auto& disposal) { return disposal.wait_for(0s) == std::future_status::ready; });
  disposals_.push_back(std::async(
      std::launch::async, [](Hooks) {}, std::move(hooks)));
}

}  // namespace whylag::probe
