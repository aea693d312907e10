#include "ledger/process.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostThreads = 8192;
constexpr std::size_t kMostPolledClients = 1024;
constexpr std::size_t kMostRemembered = 64;
// A program may set a client up on one thread and run it on another. One that keeps moving is a task, not a thread.
constexpr int kMostThreadChanges = 3;

}  // namespace

void Process::add(Observation observation) {
  if (observation.after_loss) {
    const Wait* wait = std::get_if<Wait>(&observation.what);
    if (Thread* thread = thread_of(observation))
      thread->lose_events(wait != nullptr ? wait->blocked : observation.time);
  }
  std::visit([&](auto& what) { on(observation, what); }, observation.what);
}

Thread* Process::thread_of(const Observation& at) {
  if (threads_.size() >= kMostThreads && !threads_.contains(at.tid)) return nullptr;
  const Wait* wait = std::get_if<Wait>(&at.what);
  const Instant first_seen =
      std::max(wait != nullptr ? wait->blocked : at.time, surroundings_.settings.start.monotonic);
  Followed& followed = threads_.try_emplace(at.tid, at.tid, first_seen, surroundings_.reasons).first->second;
  followed.role = at.role;
  return &followed.thread;
}

const Thread* Process::find_thread(std::optional<Tid> tid) const {
  const auto found = tid ? threads_.find(*tid) : threads_.end();
  return found == threads_.end() ? nullptr : &found->second.thread;
}

void Process::on(const Observation& at, const Wait& wait) {
  Thread* thread = thread_of(at);
  if (thread == nullptr) return;
  const bool may_poll = at.role == Role::application && wait.activity == Activity::futex;
  thread->wait(at.time, wait,
               {find_thread(wait.waker), find_thread(wait.waker_of_waker),
                may_poll ? consumers_.polled_through(wait.futex) : nullptr});
}

void Process::on(const Observation& at, const Transfer& transfer) {
  if (at.role == Role::client_broker && transfer.peer.protocol == Protocol::tls && !transport_)
    transport_ = Transport::tls;
  if (Thread* thread = thread_of(at)) thread->transfer(at.time, transfer);
}

void Process::on(const Observation& at, const FileRead& read) {
  if (Thread* thread = thread_of(at)) thread->read_file(at.time, read);
}

void Process::on(const Observation& at, const PollEntered& poll) {
  Thread* thread = thread_of(at);
  if (thread == nullptr) return;
  Consumer& consumer = consumers_.of_client(poll.client);
  thread->enter_poll(at.time, consumer);
  if (poll.client == ClientHandle{}) return;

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
  if (Thread* thread = thread_of(at)) thread->return_from_poll(at.time, consumers_.of_client(poll.client));
}

void Process::on(const Observation& at, RecordTaken& taken) {
  Thread* thread = thread_of(at);
  if (thread == nullptr) return;
  Record record{std::move(taken.partition), taken.offset, taken.timestamp, std::move(taken.trace_id)};
  if (taken.seen_late) {
    thread->take_late(std::move(record));
  } else {
    thread->take(at.time, consumers_.of_client(taken.client), std::move(record));
  }
}

void Process::on(const Observation& at, const AssignmentSet& assignment) {
  Consumer* consumer = consumers_.find(assignment.client);
  const Thread* thread = thread_of(at);
  const auto polls = polls_.find(assignment.client);
  if (consumer == nullptr || thread == nullptr || (polls != polls_.end() && polls->second.is_closed)) return;
  Rebalances& rebalances = consumer->rebalances();
  if (transport_ == Transport::tls) rebalances.set_encrypted();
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
  if (thread.was_given_work() && !thread.is_handler()) former_workers_.add(thread.totals());
  threads_.erase(found);
}

void Process::on(const Observation& /*at*/, const ProcessFound& found) { identity_ = found; }

void Process::on(const Observation& /*at*/, const ClientIdentified& client) { consumers_.identify(client); }

void Process::on(const Observation& at, const ProcessExited& exited) {
  for (auto& [tid, followed] : threads_) followed.thread.exit(at.time);
  for (Consumer& consumer : consumers_.all()) consumer.rebalances().on_closed(at.time);
  exit_ = exited;
  exited_at_ = at.time;
}

void Process::on(const Observation& at, KafkaFact& fact) {
  PartitionLogs& logs = surroundings_.logs;
  if (const auto* topic = std::get_if<TopicNamed>(&fact.what)) {
    logs.add(*topic);
  } else if (const auto* api = std::get_if<NotDecoded>(&fact.what)) {
    if (undecoded_apis_.size() < kMostRemembered) undecoded_apis_.emplace(api->api_key, api->api_version);
    transport_ = Transport::plaintext;
  } else if (const auto* fetching = std::get_if<Fetching>(&fact.what)) {
    consumers_.ensure_one();
    logs.add(at.time, *fetching);
    if (Consumer* only = consumers_.only()) only->add_client_id(fact.client_id);
    transport_ = Transport::plaintext;
  } else if (auto* fetched = std::get_if<Fetched>(&fact.what)) {
    logs.add(at.time, std::move(*fetched));
  } else if (fact.group) {
    add_group_fact(at.time, consumers_.of_group(*fact.group), fact);
    transport_ = Transport::plaintext;
  }
}

void Process::add_group_fact(Instant time, Consumer& consumer, const KafkaFact& fact) {
  Rebalances& rebalances = consumer.rebalances();
  consumer.add_client_id(fact.client_id);
  if (const auto* committed = std::get_if<Committed>(&fact.what)) {
    for (const auto& [partition, offset] : committed->offsets) {
      const TopicPartition named = surroundings_.logs.named(partition);
      consumer.progress().commit(time, {named, offset});
      surroundings_.logs.release_before(named, offset - 1);
    }
  } else if (const auto* assigned = std::get_if<Assigned>(&fact.what)) {
    rebalances.on_assigned(time, consumer.progress().assign(time, *assigned));
  } else if (std::holds_alternative<LeftGroup>(fact.what)) {
    const auto in_hand = work_in_hand(consumer);
    rebalances.on_left(time, std::ranges::any_of(in_hand, [&](const Work* work) {
                         return time - work->start >= std::chrono::seconds{1};
                       }));
  } else {
    std::visit(
        [&](const auto& what) {
          if constexpr (requires { rebalances.on_wire(time, what); }) rebalances.on_wire(time, what);
        },
        fact.what);
  }
}

std::vector<const Work*> Process::work_in_hand(const Consumer& consumer) const {
  std::vector<const Work*> works;
  for (const auto& [tid, followed] : threads_) {
    if (const Work* work = followed.thread.work_for(consumer)) works.push_back(work);
  }
  return works;
}

}  // namespace whylag::ledger
