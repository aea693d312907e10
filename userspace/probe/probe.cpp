#include "probe/probe.h"

#include <algorithm>

#include "probe/servers.h"
#include "probe/translation.h"
#include "runtimes/native/procfs.h"
#include "whylag/time_order.h"

namespace whylag::probe {
namespace {

using namespace std::chrono_literals;

// An event is stamped before it enters its ring, and its thread may be preempted in between.
constexpr Duration kReorderWindow = 100ms;

// A main thread that is awake does not show its client, but is asleep again within a few tries.
constexpr int kFirstRefreshes = 3;
// Followers read their processes' memory about this often.
constexpr Duration kBetweenRefreshes = 105ms;
constexpr Duration kLongestPostponement = 500ms;
// A consumer that has exited is often started again.
constexpr Duration kBeforeDisarming = 1s;
// What is dropped is soon read again, so to drop it at every shortage would only cost time.
constexpr Duration kBetweenSheddings = 1min;
constexpr std::size_t kKeptCapacity = 4096;

}  // namespace

bool Probe::Process::is_running() const { return !runtimes::has_exited(handle); }

Result<std::unique_ptr<Probe>> Probe::start(const Options& options, Follow follow,
                                            const std::function<bool()>& is_cancelled) {
  std::unique_ptr<Probe> probe{new Probe{std::move(follow)}};
  auto programs = Programs::load(options, [self = probe.get()](Bytes raw) { self->on_event(raw); });
  if (!programs) return fail(programs.error());
  probe->programs_ = std::move(*programs);
  probe->dispose_of(probe->programs_->price_hits());
  probe->programs_->survey();
  for (int i = 0; i < kFirstRefreshes; ++i) {
    probe->programs_->wait(1ms);
    probe->programs_->drain();
    probe->refresh_followers();
  }
  const auto is_attaching = [](const auto& entry) { return entry.second.follower->is_attaching(); };
  while (std::ranges::any_of(probe->processes_, is_attaching) && !is_cancelled()) {
    probe->programs_->wait(10ms);
    probe->programs_->drain();
    probe->refresh_followers();
  }

  probe->start_ = {now(), std::chrono::system_clock::now()};
  probe->programs_->open_window();
  probe->programs_->drain();
  probe->watch_consumers();
  return probe;
}

void Probe::on_event(Bytes raw) {
  const auto header = read_event<wl_header>(raw);
  const Pid pid{header.pid};
  if (is_of_kafka_server(header)) return;
  children_.on_event(raw);
  const auto process = processes_.find(pid);
  const bool is_followed = process != processes_.end();
  if (is_followed) process->second.follower->on_event(raw, pending_);
  switch (header.type) {
    case WL_EVENT_PROCESS_WATCHED: needs_snapshot_ = true; [[fallthrough]];
    case WL_EVENT_PROCESS_NAMED:
    case WL_EVENT_PROCESS_STOPPED:
    case WL_EVENT_JAVA_CLIENT:
    case WL_EVENT_TLS_CLIENT:
    case WL_EVENT_CLIENT_STARTED: return on_sign(read_event<wl_process>(raw));
    case WL_EVENT_SERVES_KAFKA: return exclude(read_event<wl_process>(raw));
    case WL_EVENT_LEFT_SCOPE:
      programs_->unwatch(read_event<wl_process>(raw).kernel_pid);
      if (is_followed) forget(process);
      return pending_.push_back(
          {.time = event_at(header).time, .pid = pid, .what = ProcessExited{ExitReason::unknown}});
    case WL_EVENT_HOOKS_SUSPENDED:
      if (is_followed) dispose_of(process->second.follower->release_spent_hooks(now()));
      break;
    case WL_EVENT_CONNECTION_LOST:
    case WL_EVENT_CONNECTION_CHANGED:
      if (!is_followed) return;
      break;
    case WL_EVENT_PROCESS_EXIT:
      if (is_followed) forget(process);
      break;
    default: break;
  }
  if (auto event = translate(raw)) pending_.push_back(std::move(*event));
}

// The rings may hold more of its events when a process turns out to be one.
bool Probe::is_of_kafka_server(const wl_header& event) {
  const auto server = kafka_servers_.find(Pid{event.pid});
  if (server == kafka_servers_.end()) return false;
  if (!runtimes::has_exited(server->second)) return true;
  const bool is_of_successor = event.type == WL_EVENT_PROCESS_WATCHED || event.type == WL_EVENT_CLIENT_STARTED ||
                               event.type == WL_EVENT_JAVA_CLIENT || event.type == WL_EVENT_TLS_CLIENT;
  if (is_of_successor || event.type == WL_EVENT_PROCESS_EXIT) kafka_servers_.erase(server);
  return !is_of_successor;
}

void Probe::exclude(const wl_process& event) {
  const Pid pid{event.header.pid};
  programs_->exclude(event.kernel_pid);
  kafka_servers_.emplace(pid, runtimes::open_process(pid));
  if (const auto process = processes_.find(pid); process != processes_.end()) forget(process);
  std::erase_if(pending_, [pid](const Event& each) { return each.pid == pid; });
  pending_.push_back({.time = event_at(event.header).time, .pid = pid, .what = ServesKafka{}});
}

void Probe::on_sign(const wl_process& sign) {
  const Pid pid{sign.header.pid};
  if (is_apache_broker(pid)) return exclude(sign);
  // A process whose exit was lost may have left its PID to this one.
  if (const auto known = processes_.find(pid); known != processes_.end() && !known->second.is_running() &&
                                               runtimes::open_process(pid) && lost_events() != losses_recovered_from_) {
    give_up(known, event_at(sign.header).time - Duration{1});
  }
  arm(true);
  Process& process = processes_[pid];
  if (!process.follower) process = {sign.kernel_pid, runtimes::open_process(pid), follow_(*programs_, sign)};
  process.follower->on_sign(sign, pending_);
}

// A program that cannot be attached again is counted as a loss, for as long as that lasts.
void Probe::arm(bool has_processes) {
  const bool has_jvm =
      std::ranges::any_of(processes_, [](const auto& entry) { return entry.second.follower->may_have_agent(); });
  if (has_processes) last_needed_ = now();
  if (!programs_->arm_for_threads(now() - last_needed_ < kBeforeDisarming) || !programs_->arm_for_agents(has_jvm))
    ++refusals_;
}

Probe::Processes::iterator Probe::forget(Processes::iterator process) {
  dispose_of(process->second.follower->release_all_hooks());
  watched_.erase(process->first);
  return processes_.erase(process);
}

Probe::Processes::iterator Probe::give_up(Processes::iterator process, Instant time) {
  pending_.push_back({.time = time, .pid = process->first, .what = ProcessExited{ExitReason::unknown}});
  return forget(process);
}

void Probe::refresh_followers() {
  const Instant time = now();
  for (auto process = processes_.begin(); process != processes_.end();) {
    Follower& follower = *process->second.follower;
    follower.refresh(time, pending_);
    dispose_of(follower.release_spent_hooks(time));
    if (is_behind_ || !follower.is_bystander(time)) {
      ++process;
      continue;
    }
    if (children_.contains(process->first)) {
      process = forget(process);
      continue;
    }
    programs_->unwatch(process->second.kernel_pid);
    process = give_up(process, now());
  }
  for (const Pid child : children_.release_costly(time, *programs_)) {
    watched_.erase(child);
    if (!processes_.contains(child))
      pending_.push_back({.time = now(), .pid = child, .what = ProcessExited{ExitReason::unknown}});
  }
}

void Probe::watch_consumers() {
  for (const auto& [pid, process] : processes_) {
    if (process.follower->has_client_at_work())
      needs_snapshot_ |= children_.add_consumer(pid, process.kernel_pid, now(), *programs_);
    if (!process.follower->shows_consumer() || !watched_.insert(pid).second || !process.is_running()) continue;
    programs_->watch(process.kernel_pid);
    needs_snapshot_ = true;
  }
  if (std::exchange(needs_snapshot_, false)) programs_->snapshot(WL_SNAPSHOT_NEW_THREADS);
  // A snapshot adds to the load, but no period ends without one.
  if (now() >= next_interim_snapshot_ + (is_behind_ ? kLongestPostponement : Duration{})) take_snapshot();
}

// On the wire's view all of a process's threads are read together, so none may stay silent in a long wait.
void Probe::take_snapshot() {
  const Instant began = now();
  next_interim_snapshot_ = began + programs_->options().snapshot_every;
  if (!processes_.empty()) programs_->snapshot(WL_SNAPSHOT_INTERIM);
  pending_.push_back({.time = now(), .what = SnapshotEnded{began}});
  programs_->reconsider_sockets();
  if (lost_events() != losses_recovered_from_) recover_from_loss();
}

// Among what was lost may be a process's exit, or the news of a client.
void Probe::recover_from_loss() {
  losses_recovered_from_ = lost_events();
  std::vector<Pid> exited;
  for (const auto& [pid, process] : processes_) {
    if (!process.is_running()) exited.push_back(pid);
  }
  if (programs_->drain()) {
    losses_recovered_from_ = 0;
    return;
  }
  for (const Pid pid : exited) {
    if (const auto process = processes_.find(pid); process != processes_.end() && !process->second.is_running())
      give_up(process, now());
  }
  programs_->survey();
}

// The byte ring may have gone on meanwhile, and a thread's next event comes too late to say so.
void Probe::tell_of_overflow() {
  const auto full = programs_->take_overflow();
  if (!full) return;
  for (const auto& [pid, process] : processes_)
    pending_.push_back({.time = full->begin, .pid = pid, .what = RingFull{full->end}});
}

void Probe::read(Duration timeout) {
  const Instant due = pending_.empty() || !std::holds_alternative<SnapshotEnded>(pending_.back().what)
                          ? next_interim_snapshot_
                          : now() + kReorderWindow;
  if (!processes_.empty()) timeout = std::min(timeout, kBetweenRefreshes);
  if (!is_behind_) programs_->wait(std::min(timeout, due - now()));
  const Instant asked = now();
  const auto left_from = programs_->drain();
  is_behind_ = left_from.has_value();
  tell_of_overflow();
  watermark_ = std::min(asked, left_from.value_or(asked)) - kReorderWindow;
  refresh_followers();
  watch_consumers();
  arm(!processes_.empty());
}

Instant Probe::finish() {
  const auto drain_until = [this](Instant time) {
    while (programs_->drain().value_or(time) < time) {
    }
  };
  drain_until(now());
  programs_->snapshot(WL_SNAPSHOT_LAST);
  watermark_ = now();
  drain_until(watermark_);
  tell_of_overflow();
  return watermark_;
}

void Probe::deliver(const std::function<void(Event&&)>& sink) {
  const std::size_t delivered = take_in_order(pending_, watermark_, sink);
  if (pending_.capacity() > kKeptCapacity && pending_.capacity() > 8 * (delivered + pending_.size()))
    pending_.shrink_to_fit();
}

bool Probe::shed() {
  if (now() < next_shedding_) return false;
  next_shedding_ = now() + kBetweenSheddings;
  for (auto& [pid, process] : processes_) process.follower->shed();
  return true;
}

void Probe::dispose_of(Breakpoints hooks) {
  if (hooks.empty()) return;
  std::erase_if(disposals_, [](const auto& disposal) { return disposal.wait_for(0s) == std::future_status::ready; });
  disposals_.push_back(std::async(
      std::launch::async | std::launch::deferred, [](Breakpoints) {}, std::move(hooks)));
}

Probe::~Probe() {
  Breakpoints all;
  for (auto& [pid, process] : processes_) all.take(process.follower->release_all_hooks());
}

}  // namespace whylag::probe
