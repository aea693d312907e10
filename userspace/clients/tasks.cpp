#include "clients/tasks.h"

#include "clients/library_calls.h"
#include "probe/translation.h"
#include "runtimes/libraries.h"

namespace whylag::clients {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstWaitForTasks = 100ms;
constexpr Duration kLongestWaitForTasks = 1min;
// A runtime that still cannot be read after this long is not just starting.
constexpr Duration kRuntimeStartTime = 1s;
constexpr Duration kFirstRelisting = 500ms;
constexpr Duration kRarestRelisting = 8s;
constexpr Duration kBetweenTellings = 500ms;
// Longer than a wait for the next record of a busy topic, and shorter than a stall.
constexpr Duration kSecondLookAfter = 700ms;

constexpr std::size_t kMostSearchedAtAttach = 4096;
constexpr std::size_t kMostReadAtOnce = 16;
constexpr int kMostSearchedOfAnOrigin = 4;
constexpr std::size_t kMostFollowedTasks = 256;
constexpr std::size_t kMostCallersFollowed = 16;
constexpr std::size_t kMostActiveThreads = 8192;
constexpr unsigned kMostFruitlessReadings = 8;

// A driver may wait for one reply in slices.
bool has_moved_on(const wl_wait& wait) {
  const bool has_timed_out =
      wait.activity == WL_ACTIVITY_READ && wait.timeout > 0 && wait.woken >= wait.blocked + wait.timeout;
  return wait.snapshot == 0 && !has_timed_out;
}

Instant steady_now() { return std::chrono::steady_clock::now(); }

}  // namespace

void Tasks::on_event(Bytes raw) {
  const auto header = probe::read_event<wl_header>(raw);
  if (!subject_.tasks || header.role != WL_ROLE_APPLICATION) return;
  const Tid thread{header.tid};
  if (header.type == WL_EVENT_THREAD_EXIT) threads_.erase(thread);
  if (header.type == WL_EVENT_RECEIVE && !silent_sockets_.empty())
    silent_sockets_.erase(probe::socket_of_transfer(raw));
  const bool has_run =
      header.type == WL_EVENT_WAIT ? has_moved_on(probe::read_event<wl_wait>(raw)) : header.type == WL_EVENT_CPU_SAMPLE;
  if (!has_run || (threads_.size() >= kMostActiveThreads && !threads_.contains(thread))) return;
  Activity& activity = threads_[thread];
  activity.ran_at = Instant{Duration{header.time}};
  activity.reading = Activity::Reading::due;
  if (header.type == WL_EVENT_WAIT)
    activity.is_fed |= followed_.contains(task_of(Tid{probe::read_event<wl_wait>(raw).waker}));
}

void Tasks::refresh(Instant now, Events& out, std::size_t first_told) {
  if (!subject_.tasks) open_reader(now, out);
  if (!subject_.tasks) return;
  for (const Event& told : std::span{out}.subspan(first_told)) {
    const auto* state = std::get_if<ClientState>(&told.what);
    if (state == nullptr) continue;
    follow(state->poller);
    for (const ClientState::Partition& each : state->partitions) follow(each.handler);
  }
  if (!unsearched_.empty() || now >= next_listing_)
    searching_.run(now, [&] { search(now, next_listing_ == Instant{} ? kMostSearchedAtAttach : kMostReadAtOnce); });
  following_.run(now, [&] { read_followed(out); });
  if (subject_.found.runtime != Runtime::go) {
    reading_overdue_.run(now, [&] { read_blocked_threads(now, true, out); });
    reading_blocked_.run(now, [&] { read_blocked_threads(now, false, out); });
  }
  const bool may_have_light_workers =
      has_light_tasks_ && (subject_.speaks_kafka || subject_.shows_consumer || !followed_.empty());
  if (may_have_light_workers)
    (subject_.found.runtime == Runtime::other ? reading_coroutines_ : reading_light_).run(now, [&] {
      read_light_tasks(out);
    });
}

void Tasks::open_reader(Instant now, Events& out) {
  ProcessFound& found = subject_.found;
  if (!(subject_.speaks_kafka || subject_.shows_consumer || found.may_consume) || now < next_opening_) return;
  // Node's handlers are no threads, and its own native code is not the application's.
  if (runtimes::is_node(found.executable)) return;
  between_openings_ = std::clamp(2 * between_openings_, kFirstWaitForTasks, kLongestWaitForTasks);
  next_opening_ = now + between_openings_;
  runtimes::OpenedTasks opened = runtimes::open_task_reader(subject_.pid);
  const Obstacle why = between_openings_ < kRuntimeStartTime ? std::nullopt : obstacle_of(opened);
  if (opened) subject_.tasks = std::move(*opened);
  if (std::exchange(found.why_tasks_are_unread, why) != why) subject_.tell(now, out);
}

void Tasks::search(Instant now, std::size_t most) {
  if (unsearched_.empty()) {
    std::vector<runtimes::ListedTask> all = subject_.tasks->list();
    unsearched_.assign(all.begin(), all.end());
    has_light_tasks_ |= std::ranges::any_of(all, [](const auto& each) { return thread_of(each.id) == Tid{}; });
    searched_in_vain_.clear();
    between_listings_ = std::clamp(2 * between_listings_, kFirstRelisting, kRarestRelisting);
    next_listing_ = now + between_listings_;
  }
  for (; most > 0 && !unsearched_.empty(); unsearched_.pop_front()) {
    const auto [id, origin, runs, place] = unsearched_.front();
    int& in_vain = searched_in_vain_[origin];
    if (followed_.contains(id) || (origin != 0 && in_vain >= kMostSearchedOfAnOrigin)) continue;
    --most;
    const auto task = subject_.tasks->read(id);
    const bool has_duty = task && duty_of(*task) != Duty::unknown;
    in_vain = has_duty ? std::numeric_limits<int>::min() : in_vain + 1;
    if (has_duty) follow(id);
    // Each virtual thread may be too brief to be listed.
    has_light_tasks_ |= task && task->name.starts_with("VirtualThread-un");
    // One that has been blocked since before whylag came makes no event to be read by.
    if (task && !has_duty && thread_of(id) != Tid{} && threads_.size() < kMostActiveThreads &&
        !std::ranges::all_of(task->frames.frames, runtimes::is_library))
      threads_.try_emplace(thread_of(id), Activity{now + kFirstRelisting, Activity::Reading::overdue});
  }
}

void Tasks::follow(TaskId task, Followed::For why) {
  if (task == TaskId{} || followed_.size() >= kMostFollowedTasks) return;
  Followed& followed = followed_.try_emplace(task, Followed{why}).first->second;
  if (why == Followed::For::duty) followed.why = why;
}

bool Tasks::is_needed(TaskId task, const Followed& followed) const {
  if (followed.why == Followed::For::duty || followed.last.duty != Duty::unknown) return true;
  if (followed.why == Followed::For::one_call) return followed.last.protocol == Protocol::grpc;
  return std::ranges::any_of(followed_, [task](const auto& each) { return each.second.last.holder == task; });
}

void Tasks::read_followed(Events& out) {
  for (auto entry = followed_.begin(); entry != followed_.end();) {
    if (read(entry->first, entry->second, out)) {
      entry = is_needed(entry->first, entry->second) ? std::next(entry) : followed_.erase(entry);
      continue;
    }
    out.push_back(
        {.time = steady_now(), .pid = subject_.pid, .what = TaskSeen{.task = entry->first, .has_ended = true}});
    entry = followed_.erase(entry);
    // Another may have taken its place, as after a rebalance.
    next_listing_ = std::min(next_listing_, steady_now() + kFirstRelisting);
    between_listings_ = {};
  }
}

bool Tasks::has_run_since(TaskId task, Instant time) const {
  const auto thread = threads_.find(thread_of(task));
  return thread != threads_.end() && thread->second.ran_at >= time;
}

bool Tasks::has_stayed_silent(std::uint64_t socket) {
  if (silent_sockets_.size() >= kMostFollowedTasks * 2) silent_sockets_.clear();
  return socket != 0 && (subject_.is_watched || subject_.shows_consumer) && !silent_sockets_.insert(socket).second;
}

bool Tasks::read(TaskId task, Followed& followed, Events& out) {
  const Instant now = steady_now();
  TaskSeen& last = followed.last;
  const bool is_thread = thread_of(task) != Tid{};
  const bool was_waiting = last.task == task && last.awaiting != Awaiting::nothing && !last.stack.frames.empty();
  bool is_still = was_waiting && is_thread && (subject_.is_watched || subject_.shows_consumer) &&
                  !has_run_since(task, followed.read_at);
  bool is_news = false;
  // A thread's exit is an event, and so is its waking.
  if (!is_still || now - followed.read_at > kRarestRelisting) {
    const auto read = subject_.tasks->read(task);
    if (!read) return false;
    TaskSeen seen = describe(*read);
    seen.is_worker = followed.why == Followed::For::one_call && employment_of(*read) >= Employment::busy;
    // It was caught between two slices of its wait.
    if (last.protocol == Protocol::grpc && is_thread && seen.awaiting == Awaiting::nothing &&
        now - followed.read_at < kBetweenTellings)
      return true;
    const bool is_same_wait = std::exchange(followed.wait_id, read->wait_id) == read->wait_id &&
                              (read->wait_id != 0 || (has_stayed_silent(seen.socket) && seen.socket == last.socket));
    is_still |= was_waiting && is_same_wait && seen.stack == last.stack;
    is_news = std::tie(seen.task, seen.duty, seen.awaiting) != std::tie(last.task, last.duty, last.awaiting) ||
              (seen.duty == Duty::polling ? is_thread && seen.awaiting == Awaiting::task : seen.stack != last.stack);
    last = std::move(seen);
    if (followed.read_at != Instant{}) last.since_last_reading = now - followed.read_at;
    followed.read_at = now;
  }
  if (!is_still) followed.still_since = now;
  last.still_for = now - followed.still_since;
  if (is_still && subject_.found.runtime == Runtime::jvm) follow(last.holder, Followed::For::lock);
  is_news |= std::exchange(followed.was_told_still, is_still) != is_still && last.duty != Duty::polling;
  if (!is_news && now - followed.told_at < kBetweenTellings) return true;
  followed.told_at = now;
  TaskSeen told = last;
  if (told.duty == Duty::polling) told.stack = {};
  out.push_back({.time = now, .pid = subject_.pid, .what = std::move(told)});
  return true;
}

// A thread whose waits are never in the application's code is read ever more rarely. If a handler wakes it, its long
// waits still are.
void Tasks::read_blocked_threads(Instant now, bool are_overdue, Events& out) {
  const Duration slow = subject_.programs.options().slow_call;
  for (std::size_t left = kMostReadAtOnce; auto& [thread, activity] : threads_) {
    using Reading = Activity::Reading;
    const bool is_put_off = activity.reading == Reading::put_off;
    if (activity.reading == Reading::done || (activity.reading == Reading::overdue) != are_overdue ||
        now - activity.ran_at < (is_put_off ? kSecondLookAfter : slow) || followed_.contains(task_of(thread)))
      continue;
    if (left == 0) return;
    activity.reading = Reading::done;
    if (!is_put_off && activity.waits_to_skip > 0) {
      --activity.waits_to_skip;
      if (activity.is_fed) activity.reading = Reading::put_off;
      continue;
    }
    --left;
    const auto task = subject_.tasks->read(task_of(thread));
    TaskSeen seen = task ? describe(*task) : TaskSeen{};
    if (seen.duty != Duty::unknown) follow(seen.task);
    // Only readings show how long it has been in such a call.
    if (seen.protocol == Protocol::grpc && subject_.found.runtime == Runtime::other && seen.stack.code &&
        followed_.size() < kMostCallersFollowed)
      follow(seen.task, Followed::For::one_call);
    seen.is_worker = task && seen.duty == Duty::unknown && employment_of(*task) >= Employment::busy;
    activity.fruitless_readings =
        seen.stack.code ? 0 : std::min(activity.fruitless_readings + 1, kMostFruitlessReadings);
    activity.waits_to_skip = (1U << activity.fruitless_readings) / 4;
    if ((seen.stack.code || !seen.stack.entry.empty()) && seen.duty != Duty::polling)
      out.push_back({.time = steady_now(), .pid = subject_.pid, .what = std::move(seen)});
  }
}

void Tasks::read_light_tasks(Events& out) {
  std::vector<runtimes::ListedTask> listed = subject_.tasks->list();
  const Instant now = steady_now();
  std::set<TaskId> takers;
  for (const auto& [task, followed] : followed_) takers.insert(task);
  for (const auto& client : clients_) client->on_listed(takers);
  std::erase_if(listed, [&](const runtimes::ListedTask& each) { return takers.contains(each.id); });
  const auto read = [this](TaskId id) -> std::optional<LightTasks::Reading> {
    const auto task = subject_.tasks->read(id);
    if (!task) return std::nullopt;
    LightTasks::Reading reading{describe(*task), task->wait_id};
    if (reading.seen.duty != Duty::unknown) {
      follow(id);
      return std::nullopt;
    }
    reading.employment = employment_of(*task);
    return reading;
  };
  light_tasks_.look_over(listed, now, read, [&](TaskSeen seen) {
    seen.is_beside_workers = !seen.is_worker && std::ranges::any_of(clients_, &Client::knows_workers);
    out.push_back({.time = now, .pid = subject_.pid, .what = std::move(seen)});
  });
}

TaskSeen Tasks::describe(const runtimes::Task& task) const {
  return {.task = task.id,
          .name = task.name,
          .duty = duty_of(task),
          .awaiting = awaiting_in_library(task),
          .stack = runtimes::join({}, task.frames),
          .socket = runtimes::socket_at(subject_.pid, task.descriptor),
          .holder = task.holder,
          .protocol = protocol_in_library(task)};
}

Duty Tasks::duty_of(const runtimes::Task& task) const {
  for (const auto& client : clients_) {
    if (const Duty duty = client->duty_of(task); duty != Duty::unknown) return duty;
  }
  return Duty::unknown;
}

Employment Tasks::employment_of(const runtimes::Task& task) const {
  Employment employment = Employment::none;
  for (const auto& client : clients_) employment = std::max(employment, client->employment_of(task));
  return employment;
}

void Tasks::forget_program() {
  subject_.tasks.reset();
  unsearched_.clear();
  followed_.clear();
  threads_.clear();
  light_tasks_ = {};
  has_light_tasks_ = false;
  next_opening_ = next_listing_ = {};
  between_openings_ = between_listings_ = {};
}

void Tasks::shed() const {
  if (subject_.tasks) subject_.tasks->shed();
}

}  // namespace whylag::clients
