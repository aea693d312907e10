#include "ledger/process.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostThreads = 8192;
constexpr std::size_t kMostPolledClients = 1024;
constexpr std::size_t kMostExitedThreads = 16;
// A program may set a client up on one thread and run it on another. One that keeps moving is a task, not a thread.
constexpr int kMostThreadChanges = 3;
constexpr Duration kShortestRateWindow = std::chrono::seconds{15};

}  // namespace

Process::Process(Pid pid, const Settings& settings, Instant first_seen, View view)
    : pid_(pid), surroundings_{settings, first_seen} {
  if (view == View::wire) unhooked_.emplace(surroundings_, consumers_);
}

void Process::add(Observation& observation) {
  if (unhooked_) unhooked_->add(observation);
  if (observation.after_loss) {
    const Wait* wait = std::get_if<Wait>(&observation.what);
    if (Thread* thread = thread_of(observation))
      thread->lose_events(wait != nullptr ? wait->blocked : observation.time);
  }
  std::visit([&](auto& what) { on(observation, what); }, observation.what);
}

void Process::close(Instant end, bool is_last) {
  if (unhooked_) unhooked_->close(end, is_last);
}

void Process::restart(Instant now) {
  if (unhooked_) unhooked_->restart();
  const auto retired = surroundings_.reasons.retire_unused();
  for (Consumer& consumer : consumers_.all()) consumer.restart(now, retired);
  surroundings_.period_start = now;
  throttled_ = {};
  if (now - next_rates_start_ < std::max(kShortestRateWindow, surroundings_.settings.thresholds.stuck_after)) return;
  surroundings_.rates_start = std::exchange(next_rates_start_, now);
  surroundings_.logs.shift_rates();
  for (Consumer& consumer : consumers_.all()) consumer.progress().shift_rates();
}

bool Process::has_nameless_consumer() const {
  return std::ranges::any_of(consumers_.all(), [](const Consumer& each) { return !each.group(); });
}

std::size_t Process::size() const {
  constexpr std::size_t kEntriesPerThread = 20;
  return surroundings_.logs.size() + kEntriesPerThread * threads_.size() + (unhooked_ ? unhooked_->size() : 0);
}

Thread* Process::thread_of(const Observation& at) {
  if (!follows_threads() || (threads_.size() >= kMostThreads && !threads_.contains(at.tid))) return nullptr;
  const Wait* wait = std::get_if<Wait>(&at.what);
  const Instant first_seen = std::max(wait != nullptr ? wait->blocked : at.time, surroundings_.first_seen);
  Followed& followed = threads_.try_emplace(at.tid, at.tid, first_seen, surroundings_.reasons, pauses_).first->second;
  followed.role = at.role;
  return &followed.thread;
}

Thread* Process::marking_thread(const Observation& at) {
  Thread* thread = thread_of(at);
  if (thread != nullptr && runtime() == Runtime::jvm)
    thread->explain_history(std::holds_alternative<PollReturned>(at.what));
  return thread;
}

const Thread* Process::find_thread(std::optional<Tid> tid) const {
  const auto found = tid ? threads_.find(*tid) : threads_.end();
  if (found != threads_.end()) return &found->second.thread;
  const auto exited = std::ranges::find_if(exited_threads_, [&](const auto& node) { return node.key() == tid; });
  return exited == exited_threads_.end() ? nullptr : &exited->mapped().thread;
}

void Process::on(const Observation& at, const Wait& wait) {
  if (at.role == Role::collector) {
    pauses_.add(at.time, at.tid, wait);
    return;
  }
  Thread* thread = thread_of(at);
  const Settings& settings = surroundings_.settings;
  if (thread == nullptr || (wait.is_interim && !settings.is_periodic)) return;
  const bool may_poll = at.role == Role::application && wait.activity == Activity::futex;
  const WaitContext context{find_thread(wait.waker), find_thread(wait.waker_of_waker),
                            may_poll ? consumers_.polled_through(wait.futex) : nullptr};
  // Only its end can tell a sleep from a lock or a call, and that is worth waiting for, up to a point.
  if (wait.is_interim && !thread->is_plain(wait, context) &&
      at.time - wait.blocked < settings.thresholds.stuck_after * 0.9)
    return;
  thread->wait(at.time, wait, context);
}

void Process::on(const Observation& at, const Transfer& transfer) {
  Thread* thread = thread_of(at);
  if (thread != nullptr) thread->transfer(at.time, transfer);
  EncryptedPeers& encrypted = surroundings_.encrypted;
  encrypted.add(transfer, at.role);
  if (transport_ || transfer.peer.protocol != Protocol::tls) return;
  const bool seems_to_consume = identity_.may_consume && encrypted.has_two_connections_to_one_port();
  if (!encrypted.has_broker() && !seems_to_consume && (thread == nullptr || !thread->is_polling())) return;
  transport_ = Transport::tls;
  if (identity_.may_consume && !identity_.uses_librdkafka) consumers_.ensure_one();
}

void Process::on(const Observation& at, const SocketReset& closed) {
  if (Thread* thread = thread_of(at)) thread->close_socket(at.time, closed.inode);
}

void Process::on(const Observation& at, const FileRead& read) {
  if (Thread* thread = thread_of(at)) thread->read_file(at.time, read);
}

void Process::on(const Observation& at, const CpuSample& sample) {
  if (Thread* thread = thread_of(at)) thread->add_sample(at.time, sample.stack);
}

void Process::on(const Observation& at, const PollEntered& poll) {
  Thread* thread = marking_thread(at);
  if (thread == nullptr) return;
  Consumer& consumer = consumers_.of_client(poll.client);
  thread->enter_poll(at.time, consumer);
  if (poll.client == ClientHandle{}) return;

  // From now on the agent marks a thread's records only once it has polled.
  for (const Tid other : std::exchange(threads_with_no_client_, {})) {
    if (other != at.tid && threads_.contains(other)) threads_.at(other).thread.hand_over(consumer);
  }

  if (polls_.size() >= kMostPolledClients) polls_.erase(polls_.begin());
  Polls& polls = polls_.try_emplace(poll.client, Polls{at.tid}).first->second;
  if (polls.is_closed) polls = {at.tid};
  if (polls.last_thread == at.tid) return;
  if (const auto previous = threads_.find(polls.last_thread); previous != threads_.end()) {
    previous->second.thread.hand_over(consumer);
  }
  polls.last_thread = at.tid;
  if (++polls.thread_changes > kMostThreadChanges) polled_by_changing_threads_.insert(&consumer);
}

void Process::on(const Observation& at, const PollReturned& poll) {
  if (Thread* thread = marking_thread(at)) thread->return_from_poll(at.time, consumers_.of_client(poll.client));
}

void Process::on(const Observation& at, RecordTaken& taken) {
  if (runtime() == Runtime::go) consumers_.ensure_one();
  Thread* thread = marking_thread(at);
  if (thread == nullptr) return;
  const auto [sight, client] = std::pair{taken.sight, taken.client};
  Record record = record_of(std::move(taken));
  switch (sight) {
    case RecordTaken::Sight::freed: return thread->take_late(std::move(record));
    case RecordTaken::Sight::returned: return thread->take(at.time, consumers_.of_client(client), std::move(record));
    case RecordTaken::Sight::reached:
      if (client == ClientHandle{}) threads_with_no_client_.insert(at.tid);
      return thread->reach(at.time, consumers_.of_client(client), std::move(record));
  }
}

void Process::on(const Observation& at, const LoopEnded& /*ended*/) {
  if (Thread* thread = thread_of(at)) thread->end_loop(at.time);
}

void Process::on(const Observation& /*at*/, const MarksSuspended& /*suspended*/) {
  for (auto& [tid, followed] : threads_) followed.thread.suspend_marks();
}

// The news of the suspension may have been lost.
void Process::on(const Observation& at, const Glimpsed& glimpsed) {
  Thread* thread = thread_of(at);
  if (thread == nullptr) return;
  thread->suspend_marks();
  thread->glimpse(at.time, glimpsed);
}

void Process::on(const Observation& at, const AssignmentSet& assignment) {
  Consumer* consumer = consumers_.find(assignment.client);
  const Thread* thread = thread_of(at);
  const auto polls = polls_.find(assignment.client);
  if (consumer == nullptr || thread == nullptr || (polls != polls_.end() && polls->second.is_closed)) return;
  Rebalances& rebalances = consumer->rebalances();
  if (is_blind()) rebalances.set_encrypted();
  const Interval callback{thread->callback_start().value_or(at.time), at.time};
  if (assignment.revokes_all) {
    rebalances.on_application_revoked(callback, assignment.client);
  } else {
    rebalances.on_application_assigned(callback, assignment.client);
  }
}

void Process::on(const Observation& at, const ClientClosed& closed) {
  Consumer* consumer = consumers_.find(closed.client);
  if (consumer == nullptr) return;
  if (const auto polls = polls_.find(closed.client); polls != polls_.end()) polls->second.is_closed = true;
  consumer->rebalances().on_closed(at.time);
  if (Thread* thread = thread_of(at)) thread->stop_serving(at.time, *consumer);
}

void Process::on(const Observation& at, const ThreadExited& /*exited*/) {
  const auto found = threads_.find(at.tid);
  if (found == threads_.end()) return;
  Thread& thread = found->second.thread;
  thread.exit(at.time);
  if (found->second.role == Role::application && thread.was_given_work() && !thread.is_handler())
    former_workers_.add(thread.totals());
  exited_threads_.push_front(threads_.extract(found));
  if (exited_threads_.size() > kMostExitedThreads) exited_threads_.pop_back();
}

void Process::on(const Observation& /*at*/, const ProcessFound& found) {
  const Place place = found.place == Place{} ? identity_.place : found.place;
  identity_ = found;
  identity_.place = place;
  is_found_ = true;
  surroundings_.runtime = found.runtime;
}

void Process::on(const Observation& /*at*/, const ClientIdentified& client) { consumers_.identify(client); }

void Process::on(const Observation& at, const ProcessExited& exited) {
  for (auto& [tid, followed] : threads_) followed.thread.exit(at.time);
  for (Consumer& consumer : consumers_.all()) consumer.rebalances().on_closed(at.time);
  close(at.time, true);
  exit_ = exited;
  exited_at_ = at.time;
}

std::vector<const Work*> Process::work_in_hand(const Consumer& consumer) const {
  std::vector<const Work*> works;
  if (const Work* work = unhooked_ ? unhooked_->work_for(consumer) : nullptr) works.push_back(work);
  for (const auto& [tid, followed] : threads_) {
    if (const Work* work = followed.thread.work_for(consumer)) works.push_back(work);
  }
  return works;
}

}  // namespace whylag::ledger
