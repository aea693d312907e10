#include "analysis/ownership.h"

namespace whylag::analysis {
namespace {

// A client that has moved this often lately is polled by a task, not by a thread.
constexpr double kMovesOfATask = 1.5;
// From this many calls on, a peer's record of following records is no coincidence.
constexpr double kConvincingCalls = 3;
constexpr double kNearlyAll = 0.9;

void add_once(Owners& owners, Consumer* consumer) {
  if (consumer != nullptr && std::ranges::find(owners, consumer) == owners.end()) owners.push_back(consumer);
}

}  // namespace

Ownership::Ownership(const Observations& observed, std::span<const JournalEntry> entries) : Observations(observed) {
  for (Consumer& consumer : consumers.all) all_.emplace_back(&consumer)->books.accounts.follow_names();
  for (const JournalEntry& entry : all_.size() > 1 ? entries : entries.first(0)) {
    if (const auto* told = std::get_if<Told>(&entry.what)) claim_partitions(*told->event);
  }
  for (const auto& [socket, connection] : links.connections) place(socket, connection);
  for (const auto& [tid, thread] : links.threads) threads_[tid] = owners_of(tid, thread);
  if (all_.size() == 1) find_blocked_handler();

  const auto is_prompted = [](const auto& it) { return it.second.serves_records() && !it.second.is_continuous; };
  if (all_.size() > 1 || std::ranges::none_of(links.peers, is_prompted)) unprompting_ = all_;
  for (const auto& [key, caller] : links.callers) {
    if (all_.size() > 1 && caller.is_prompted()) std::erase(unprompting_, of_connection(caller.source));
  }
  are_records_accounted_for_ =
      tasks.has_workers() || links.starts_workers() ||
      std::ranges::any_of(all_, [](const Consumer* each) { return each->books.gathering.is_established(); }) ||
      std::ranges::any_of(links.threads, [](const auto& each) { return each.second.is_worker(); });
  note_calls(entries);
  if (!hung_peer_) hung_peer_ = tasks.hung_strangers();
}

// A thread that makes a consumer's calls works for it too. Workers that hung before whylag came are never woken, and so
// never linked to a record, but they are several, and wait on one peer.
void Ownership::note_calls(std::span<const JournalEntry> entries) {
  std::set<Reason> hung;
  for (const JournalEntry& entry : entries) {
    const auto* call = std::get_if<Call>(&entry.what);
    Thread* thread = call != nullptr && call->is_open() ? find_in(threads_, call->thread) : nullptr;
    if (thread == nullptr || !thread->owners.empty() || !thread->links->is_application()) continue;
    if (const auto [owners, is_sure] = of_call(*call); is_sure && call->kind == Call::Kind::request)
      thread->owners = owners;
    const bool is_hung = context.period_start - call->sent > context.thresholds().too_long() - kBetweenFetches;
    if (!is_hung || call->kind != Call::Kind::unasked) continue;
    if (!hung.insert(call->peer).second) hung_peer_ = call->peer;
    // Where stacks are not read, a worker shows only by the peer that the others call.
    const PeerLinks* peer = find_in(links.peers, call->peer);
    const TaskTable::Task* task = tasks.on_lane(call->thread);
    if (peer != nullptr && peer->serves_records() && are_records_accounted_for_ &&
        calls.peer(call->peer).is_blocked_on && (task == nullptr || !links.knows_code_of_workers()))
      peer_of_hung_worker_ = call->peer;
  }
}

// A consumer shows a partition to be its own by taking a record from it, or by a commit.
void Ownership::claim_partitions(const Event& event) {
  const auto* taken = client_in(event) ? std::get_if<RecordTaken>(&event.what) : nullptr;
  if (Consumer* taker = taken != nullptr ? consumers.find(taken->client) : nullptr)
    taker->books.accounts.open(taken->partition, event.time);
  const auto* fact = std::get_if<KafkaFact>(&event.what);
  const auto* commit = fact != nullptr && fact->group ? std::get_if<Committed>(&fact->what) : nullptr;
  Consumer* committer = commit != nullptr && !commit->is_lookup ? consumers.find(fact->group) : nullptr;
  if (committer == nullptr) return;
  for (const PartitionOffset& each : commit->offsets) committer->books.accounts.open(each.partition, event.time);
}

// A handler that was blocked when whylag came shows nothing. But the application's only thread must be it, and while no
// thread comes to the client, the main thread in a call is taken to be.
void Ownership::find_blocked_handler() {
  std::vector<Thread*> threads;
  for (auto& [tid, thread] : threads_) {
    if (thread.links->is_application()) threads.push_back(&thread);
  }
  const auto is_unlinked = [](const Thread* each) { return each->owners.empty(); };
  if (threads.size() > 1 && std::ranges::all_of(threads, is_unlinked))
    std::erase_if(threads, [](const Thread* each) { return !each->links->is_main_in_call; });
  if (threads.size() != 1) return;
  threads.front()->is_task |= threads.front()->owners.empty();
  threads.front()->owners = all_;
}

void Ownership::place(SocketId socket, const FetchConnection& connection) {
  Owners owners = all_;
  const auto narrow = [&](auto matches) {
    if (owners.size() > 1 && std::ranges::any_of(owners, matches)) std::erase_if(owners, std::not_fn(matches));
  };
  const Consumer* fed = connection.client != ClientHandle{} ? consumers.find(connection.client) : nullptr;
  narrow([&](Consumer* each) { return each == fed; });
  narrow([&](Consumer* each) { return each->has_client_id(connection.client_id); });
  for (const auto& asked : connection.partitions)
    narrow([&](Consumer* each) { return each->books.accounts.find(asked.first) != nullptr; });
  if (owners.size() == 1) connections_[socket] = owners.front();
}

Ownership::Thread Ownership::owners_of(Tid tid, const ThreadLinks& thread) const {
  Thread found{&thread};
  if (thread.role == Role::runtime || thread.role == Role::collector) return found;
  if (context.has_goroutines) return {&thread, all_};
  const auto add_pollers = [&](Tid poller) {
    for (const auto& [handle, client] : consumers.clients) {
      if (client.consumer != nullptr && (client.pollers.contains(poller) || client.consumer->polls_on(poller)))
        add_once(found.owners, client.consumer);
    }
  };
  add_pollers(tid);
  if (const TaskTable::Task* task = tasks.on_lane(tid);
      task != nullptr && tasks.is_handler(*task) && found.owners.empty())
    add_once(found.owners, consumers.of_task(task_of(tid)));
  for (const SocketId socket : found.owners.empty() ? thread.fetches : std::set<SocketId>{})
    add_once(found.owners, of_connection(socket));
  if (found.owners.empty() && (thread.polls() || thread.is_worker())) {
    for (const Tid handler : thread.fed_by) add_pollers(handler);
    for (const SocketId socket : found.owners.empty() ? thread.fed_from : std::set<SocketId>{})
      add_once(found.owners, of_connection(socket));
    if (found.owners.empty() && all_.size() == 1) found.owners = all_;
  }
  // An event loop runs whatever else the program has to do, too.
  found.is_task =
      !found.owners.empty() && thread.is_application() && (context.threads_are_tasks || !thread.drives_client());
  return found;
}

Consumer* Ownership::of_connection(SocketId socket) const {
  Consumer* const* owner = find_in(connections_, socket);
  return owner != nullptr ? *owner : all_.size() == 1 ? all_.front() : nullptr;
}

// With --tls, a connection's first requests are seen before it is known to be Kafka's.
bool Ownership::may_be_to_broker(const Call& call) const {
  const auto& [peer, kind, unused] = context.reasons.name(call.peer);
  const bool is_wire_read = !links.connections.empty();
  const bool may_be =
      kind == name_of(Protocol::tls) || (kind.empty() && (is_wire_read || call.kind == Call::Kind::unasked));
  // A goroutine's read may wait a moment for the socket's lock.
  const bool is_multiplexed = context.has_goroutines || !calls.peer(call.peer).is_blocked_on;
  return may_be ? context.brokers.may_include(peer, is_multiplexed, is_wire_read) : kind == name_of(Protocol::kafka);
}

// Goroutines and event loops serve several consumers on the same threads. A caller then belongs to the consumer whose
// records set its calls off, and one that never pauses to a consumer whose records set nothing off.
Owners Ownership::owners_by_caller(const Call& call) const {
  const CallerLinks* caller = find_in(links.callers, call.caller);
  if (Consumer* source = caller != nullptr && caller->is_prompted() ? of_connection(caller->source) : nullptr)
    return {source};
  return unprompting_.empty() ? all_ : unprompting_;
}

bool Ownership::is_applications(const Call& call) const {
  return call.kind != Call::Kind::kafka && call.kind != Call::Kind::commit && links.is_application(call.thread) &&
         !calls.peer(call.peer).is_sink() && !may_be_to_broker(call);
}

Ownership::CallOwners Ownership::of_call(const Call& call) const {
  const Thread* thread = of_thread(call.thread);
  const CallTracker::Peer traits = calls.peer(call.peer);
  if (thread == nullptr) return {};
  if (call.kind == Call::Kind::commit) return {thread->owners.size() == 1 ? thread->owners : Owners{}};
  if (!is_applications(call)) return {};
  if (const auto is_handlers = tasks.is_handlers(call); is_handlers && (!*is_handlers || all_.size() == 1))
    return {*is_handlers ? all_ : Owners{}};
  if (call.purpose == Purpose::background || context.exchanges.is_of_monitor(call.socket)) return {};
  // A selector reads the reply to a call from before whylag came, and only a handler's stack says that it waited for
  // it.
  if (is_from_before(call) && (!traits.is_blocked_on || thread->owners.empty()) && context.threads_are_tasks &&
      tasks.has_duties())
    return {};
  const PeerLinks* peer = find_in(links.peers, call.peer);
  // An executor that is shared with a loop of long polls sends those too.
  const bool may_be_anothers = !traits.is_blocked_on && !thread->links->polls() &&
                               (call.purpose == Purpose::strangers || (peer != nullptr && peer->is_polled()));
  const bool blocks_its_thread =
      traits.is_blocked_on || context.threads_are_tasks || (thread->is_task && call.shares_socket());
  const bool is_holders = blocks_its_thread && !context.has_goroutines &&
                          ((thread->is_task && !may_be_anothers) || thread->links->drives_client());
  if (is_holders && thread->owners.size() == 1) return {thread->owners, traits.answers};

  if (peer == nullptr || (blocks_its_thread && thread->links->is_server())) return {};
  return owners_by_timing(call, *thread, *peer);
}

bool Ownership::is_from_before(const Call& call) const {
  return call.kind == Call::Kind::unasked && call.sent <= context.first_seen + kAnswerGrace;
}

bool Ownership::is_timing_convincing(Reason name, const PeerLinks& peer) const {
  if (peer.followed_lone_record) return true;
  const RecentShare& prompted = peer.prompted;
  // Against the stacks, a bare majority may be chance.
  if (tasks.is_awaited_only_by_strangers(name))
    return prompted.is_clear_majority() && prompted.weight() >= 4 * kConvincingCalls;
  return context.has_goroutines || prompted.weight() >= (prompted.value() > kNearlyAll ? 1 : 2) * kConvincingCalls;
}

// Its thread says nothing, so it is a record's if the calls to its peer follow the records.
Ownership::CallOwners Ownership::owners_by_timing(const Call& call, const Thread& thread, const PeerLinks& peer) const {
  const CallTracker::Peer traits = calls.peer(call.peer);
  if (context.is_wire_hidden && !links.can_see_records() && peer.is_continuous) {
    const bool is_background =
        tasks.has_duties() ? !peer.quick.is_majority() : peer.is_polled() && peer.quick.weight() > 0;
    return {is_background ? Owners{} : all_, traits.answers};
  }
  // One caller that waits long, again and again, may as well be a loop of long polls.
  const bool works_off_backlog = peer.is_continuous && (peer.quick.is_majority() || peer.is_called_concurrently);
  // A thread that blocks for itself, and that nothing has linked to the records, may be a worker only if it is
  // never idle.
  const bool is_strangers = traits.is_blocked_on && !context.has_goroutines && thread.owners.empty();
  const bool is_listening = call.kind == Call::Kind::unasked && !call.is_more_of_reply;
  if (is_strangers && !peer.is_continuous && (!peer.quick.is_majority() || is_listening)) return {};
  if (peer.is_continuous && !works_off_backlog && are_records_accounted_for_) return {};
  const bool is_second_peer = works_off_backlog && peer.prompted.weight() >= kConvincingCalls;
  if (!peer.is_prompted() || (peer.is_continuous && unprompting_.empty() && !is_second_peer))
    return {peer.is_continuous ? unprompting_ : Owners{}, works_off_backlog && traits.answers};
  return {owners_by_caller(call), (is_timing_convincing(call.peer, peer) || works_off_backlog) && traits.answers};
}

Consumer::Roles Ownership::roles_of(const Consumer& consumer) const {
  Consumer::Roles roles{.has_moving_tasks = context.has_goroutines,
                        .takers_do_the_work = tasks.do_takers_work(),
                        .are_tasks_read = !tasks.all().empty(),
                        .hung_peer = hung_peer_,
                        .peer_of_hung_worker = peer_of_hung_worker_};
  for (const auto& [handle, client] : consumers.clients) {
    if (client.consumer != &consumer || client.closed_at) continue;
    roles.has_moving_tasks |= client.moves.value() * client.moves.weight() > kMovesOfATask;
    roles.has_unseen_client |= client.last_poller == Tid{} && !client.identity.queues.empty();
  }
  bool do_all_show_polls = true;
  for (const auto& [tid, thread] : threads_) {
    const ThreadLinks& known = *thread.links;
    if (!known.is_application() || (!thread.is_of(consumer) && (!thread.owners.empty() || known.is_server()))) continue;
    const auto part = thread.owners.empty() ? HandOff::Part::stranger : HandOff::Part::worker;
    if (!context.has_goroutines) roles.threads[tid] = {consumer.polls_on(tid) ? HandOff::Part::taker : part, &known};
    if (thread.owners.empty()) continue;
    roles.has_known_tasks = true;
    do_all_show_polls &= (context.threads_are_tasks && known.drives_client()) || known.waits_on_queue;
  }
  roles.pool = {roles.has_known_tasks && do_all_show_polls, context.would_see_polls && roles.has_unseen_client};
  return roles;
}

}  // namespace whylag::analysis
