#include "analysis/dispatch.h"

#include "analysis/tasks/stakes.h"

namespace whylag::analysis {
namespace {

using Certainty = Ownership::CallOwners::Certainty;

constexpr std::size_t kMostGoroutines = 1024;
// A client that has moved this often lately is polled by a task, not by a thread.
constexpr double kMovesOfATask = 1.5;

}  // namespace

std::optional<ClientHandle> client_in(const Event& event) {
  if (const auto* entered = std::get_if<PollEntered>(&event.what)) return entered->client;
  if (const auto* returned = std::get_if<PollReturned>(&event.what)) return returned->client;
  if (const auto* taken = std::get_if<RecordTaken>(&event.what)) return taken->client;
  return std::holds_alternative<LoopEnded>(event.what) ? std::optional{ClientHandle{}} : std::nullopt;
}

void Dispatcher::tell(std::span<const JournalEntry> entries, Interval period, bool has_hooks) {
  Ownership::Pollers pollers;
  Phases phases = look_ahead(entries, pollers, has_hooks);
  ownership_.emplace(context_, links_, calls_, encrypted_, consumers_, pollers);
  for (const JournalEntry& entry : entries) {
    if (const auto* began = std::get_if<CallBegan>(&entry.what)) ownership_->note_caller(began->call);
  }
  weigh(entries, links_, context_.reasons, loads_);
  for (Consumer& consumer : consumers_.all()) {
    consumer.books().accounts().follow_names();
    consumer.expect_pollers(phases[&consumer]);
    consumer.begin_period(period.begin, roles_of(consumer, period.end - period.begin, has_hooks));
  }
  for (const JournalEntry& entry : entries)
    std::visit([&](const auto& what) { on(std::max(entry.time, period.begin), what); }, entry.what);
  for (Consumer& consumer : consumers_.all()) consumer.pool_at(period.end);
}

// Finds the threads that poll, and where the process has several consumers, the partitions that each shows to be its
// own.
Dispatcher::Phases Dispatcher::look_ahead(std::span<const JournalEntry> entries, Ownership::Pollers& pollers,
                                          bool has_hooks) {
  Phases phases;
  std::set<Tid> hooked_threads;
  for (const JournalEntry& entry : entries) {
    if (const auto* told = std::get_if<Told>(&entry.what)) look_ahead(*told->event, phases, hooked_threads);
    const auto* span = std::get_if<ThreadSpan>(&entry.what);
    const auto client = span != nullptr && span->what.posture == Posture::awaiting_records
                            ? consumers_.waited_on(span->what.futex)
                            : std::nullopt;
    if (Consumer* consumer = client && !context_.has_goroutines ? consumers_.find(*client) : nullptr)
      phases[consumer].try_emplace(span->thread, Turns::Phase::unseen);
  }
  for (const auto& [consumer, threads] : phases) {
    for (const auto& [thread, phase] : threads) pollers[thread].push_back(consumer);
  }
  if (!has_hooks && hooked_threads.empty()) phases.clear();
  return phases;
}

void Dispatcher::look_ahead(const Event& event, Phases& phases, std::set<Tid>& hooked_threads) {
  const auto claim = [&](Consumer* consumer, const TopicPartition& partition) {
    if (consumer != nullptr && consumers_.only() == nullptr) consumer->books().accounts().open(partition, event.time);
  };
  const auto* fact = std::get_if<KafkaFact>(&event.what);
  if (const auto* commit = fact != nullptr && fact->group ? std::get_if<Committed>(&fact->what) : nullptr;
      commit != nullptr && !commit->is_lookup) {
    for (const PartitionOffset& each : commit->offsets) claim(consumers_.find(*fact->group), each.partition);
  }
  const auto client = client_in(event);
  const auto* taken = std::get_if<RecordTaken>(&event.what);
  if (!client || std::holds_alternative<LoopEnded>(event.what) ||
      (taken != nullptr && taken->sight == RecordTaken::Sight::freed))
    return;
  Consumer* consumer = consumers_.find(*client);
  if (taken != nullptr) claim(consumer, taken->partition);
  if (consumer == nullptr || context_.has_goroutines || consumers_.clients().at(*client).is_closed_by(event.time))
    return;
  const bool is_first = hooked_threads.insert(event.tid).second;
  const auto phase =
      is_first && std::holds_alternative<PollReturned>(event.what) ? Turns::Phase::polling : Turns::Phase::unseen;
  auto& known = phases[consumer].try_emplace(event.tid, phase).first->second;
  if (is_first) known = phase;
}

Consumer::Roles Dispatcher::roles_of(Consumer& consumer, Duration length, bool has_hooks) const {
  Consumer::Roles roles;
  roles.has_moving_tasks = context_.has_goroutines;
  for (const auto& [handle, client] : consumers_.clients()) {
    if (client.consumer != &consumer || client.closed_at) continue;
    roles.has_moving_tasks |= client.moves.value() * client.moves.weight() > kMovesOfATask;
    roles.has_unseen_client |= !client.is_polled && !client.identity.queues.empty();
  }
  roles.pool = {ownership_->is_poller_followed(consumer), has_hooks && roles.has_unseen_client};
  HandOff::Sample& load = roles.load;
  load.length = length;
  for (const auto& [tid, thread] : ownership_->threads()) {
    roles.has_threads |= thread.links->is_application() && std::ranges::count(thread.owners, &consumer) > 0;
    const ThreadLoad* spent = find_in(loads_, tid);
    if (spent == nullptr || !thread.links->is_application() || context_.has_goroutines) continue;
    if (consumer.polls_on(tid)) {
      load.records += spent->records;
      load.own += spent->in_turns;
      load.waited |= spent->waited_in_turn;
    } else if (thread.owners.empty() && thread.links->serving.value() < 0.2) {
      for (const auto& [reason, amount] : spent->busy.amounts()) {
        if (context_.reasons.cause_of(reason) != Cause::call) load.strangers.add(reason, amount.time);
      }
    } else if (std::ranges::count(thread.owners, &consumer) > 0) {
      load.workers += spent->busy.total();
    }
  }
  return roles;
}

void Dispatcher::on(Instant time, const ThreadSpan& span) {
  const auto& [owners, is_task, thread] = ownership_->of_thread(span.thread);
  const bool is_stopped = span.what.reason == Reason::stopped;
  // Output that nobody reads blocks a handler sooner than any other thread.
  const bool may_be_handlers = thread != nullptr && thread->is_application() && consumers_.only() != nullptr &&
                               context_.reasons.cause_of(span.what.reason) == Cause::pipe;
  for (Consumer& consumer : consumers_.all()) {
    if (ThreadHandler* handler = consumer.handler(span.thread)) handler->on(span);
    const bool is_own = std::ranges::count(owners, &consumer) > 0;
    if (!consumer.is_pooled() || (!is_own && !is_stopped && (!may_be_handlers || consumer.has_known_tasks()))) continue;
    const Stake stake =
        thread != nullptr ? stake_of(span, *thread, find_in(links_.threads(), span.what.waker), context_) : Stake::none;
    if (stake == Stake::none || span.what.reason == Reason::lost_events) continue;
    // A timer that has not run out yet is a sleep, unless something better is known.
    ThreadSpan told = span;
    if (span.what.is_timed && span.what.reason == Reason::unknown) told.what.reason = Reason::sleep;
    consumer.pool_at(time)->on(told, stake, is_task || !is_own);
  }
}

void Dispatcher::on(Instant time, const CallBegan& began) {
  const Call& call = began.call;
  const bool is_new = call.sent >= time;
  const bool is_write = is_new && call.kind == Call::Kind::request && !calls_.is_sink(call.peer);
  for (Consumer& consumer : consumers_.all()) {
    if (ThreadHandler* handler = is_new ? consumer.handler(call.thread) : nullptr) handler->on(time, began);
    if (is_write && consumer.is_pooled() && consumers_.only() != nullptr && !context_.is_wire_hidden) {
      consumer.pool_at(time);
      consumer.books().gathering().on_write(time, context_.thresholds().budget);
    }
  }
  const auto [owners, certainty] = ownership_->of_call(call);
  Call told = call;
  // To name the peer would blame it for both consumers.
  if (owners.size() > 1) told.peer = Reason::handed_off;
  for (Consumer* consumer : owners) {
    Pool* pool = consumer->pool_at(time);
    if (pool != nullptr && certainty == Certainty::doubtful) pool->begin_doubtful_call(told);
    if (pool != nullptr && certainty == Certainty::sure) pool->begin_call(told);
  }
}

void Dispatcher::on(Instant time, const CallEnded& ended) {
  for (Consumer& consumer : consumers_.all()) {
    if (ThreadHandler* handler = consumer.handler(ended.call.thread)) handler->on(time, ended);
    if (Pool* pool = consumer.pool_at(time)) pool->end_call(ended);
  }
}

void Dispatcher::on(Instant time, const GcPause& pause) {
  for (Consumer& consumer : consumers_.all()) {
    if (Pool* pool = consumer.pool_at(time)) pool->pause_until(pause.end);
  }
}

void Dispatcher::on(Instant /*time*/, const Sampled& sample) {
  for (Consumer* consumer : ownership_->of_thread(sample.thread).owners) {
    if (consumer->is_pooled() || consumer->handler(sample.thread) != nullptr)
      consumer->books().period().add_sample(sample.cause, *sample.stack);
  }
}

void Dispatcher::on(Instant time, const Told& told) {
  const Event& at = *told.event;
  if (const auto* fact = std::get_if<KafkaFact>(&at.what)) return on_fact(at, *fact);
  if (const auto client = client_in(at)) return on_hook(at, *client);
  if (const auto* assignment = std::get_if<AssignmentSet>(&at.what)) {
    const Consumers::Client* client = find_in(consumers_.clients(), assignment->client);
    if (client != nullptr && client->consumer != nullptr && !client->is_closed_by(at.time))
      client->consumer->on_assignment_set(at, *assignment);
  } else if (const auto* closed = std::get_if<ClientClosed>(&at.what)) {
    if (Consumer* consumer = consumers_.find(closed->client)) consumer->on_closed(at, closed->client);
  } else if (const auto* found = std::get_if<LookedUp>(&at.what)) {
    if (Consumer* consumer = found->group ? consumers_.find(*found->group) : consumers_.only())
      consumer->on_looked_up(time, *found);
  }
  for (Consumer& consumer : consumers_.all()) {
    if (std::holds_alternative<QueueSampled>(at.what)) consumer.on_queue_sample(at, told.last_looked);
    if (std::holds_alternative<HooksSuspended>(at.what)) consumer.suspend_hooks(time);
    if (std::holds_alternative<ThreadExited>(at.what)) consumer.on_thread_exited(at);
    if (std::holds_alternative<ProcessExited>(at.what)) consumer.on_exit(time);
    if (const auto* full = std::get_if<RingFull>(&at.what)) consumer.lose_events(time, full->until);
    if (const auto* lost = std::get_if<ConnectionLost>(&at.what)) consumer.books().accounts().on_connection_lost(*lost);
  }
}

// A goroutine shows whose it is by the partitions that it takes records from.
Consumer* Dispatcher::consumer_of(const Event& hook, ClientHandle client) {
  if (Consumer* known = consumers_.find(client)) return known;
  if (!context_.has_goroutines) return nullptr;
  if (const auto* taken = std::get_if<RecordTaken>(&hook.what); taken != nullptr && consumers_.only() == nullptr) {
    Owners readers;
    for (Consumer& each : consumers_.all()) {
      each.books().accounts().name_topic_of(record_of(*taken));
      each.books().accounts().follow_names();
      if (each.books().accounts().all().contains(taken->partition)) readers.push_back(&each);
    }
    open_bounded(goroutines_, client, kMostGoroutines) = readers.size() == 1 ? readers.front() : nullptr;
  }
  return consumers_.only() != nullptr || !goroutines_.contains(client) ? consumers_.only() : goroutines_.at(client);
}

// A thread that polls one consumer has finished with the records of any other.
void Dispatcher::on_hook(const Event& hook, ClientHandle client) {
  const auto* taken = std::get_if<RecordTaken>(&hook.what);
  const bool names_client =
      !std::holds_alternative<LoopEnded>(hook.what) && (taken == nullptr || taken->sight != RecordTaken::Sight::freed);
  Consumer* owner = names_client ? consumer_of(hook, client) : nullptr;
  const Consumers::Client* known = find_in(consumers_.clients(), client);
  if (known != nullptr && known->is_closed_by(hook.time)) return;
  for (Consumer& consumer : consumers_.all()) {
    const bool moves = context_.has_goroutines || consumer.has_moving_tasks();
    const std::uint64_t task = moves ? static_cast<std::uint64_t>(client) : static_cast<std::uint64_t>(hook.tid);
    if (&consumer == owner || (!moves && consumer.polls_on(hook.tid) && (taken == nullptr || !names_client)))
      consumer.on_hook(hook, &consumer == owner ? client : ClientHandle{}, task);
  }
}

void Dispatcher::on_fact(const Event& at, const KafkaFact& fact) {
  Consumer* consumer = fact.group ? consumers_.find(*fact.group) : ownership_->of_connection(fact.socket);
  const ThreadLinks* thread = find_in(links_.threads(), at.tid);
  if (consumer != nullptr)
    consumer->on_fact(at, fact, context_.threads_are_tasks && thread != nullptr && thread->is_application());
}

}  // namespace whylag::analysis
