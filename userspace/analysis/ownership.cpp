#include "analysis/ownership.h"

namespace whylag::analysis {
namespace {

using Certainty = Ownership::CallOwners::Certainty;

// From this many calls on, a peer's record of following records is no coincidence.
constexpr double kConvincingCalls = 3;

void add_once(Owners& owners, Consumer* consumer) {
  if (consumer != nullptr && std::ranges::find(owners, consumer) == owners.end()) owners.push_back(consumer);
}

// Keeps those that match, unless none does.
template <typename Predicate>
void narrow(Owners& owners, Predicate matches) {
  if (owners.size() > 1 && std::ranges::any_of(owners, matches))
    std::erase_if(owners, [&](Consumer* each) { return !matches(each); });
}

}  // namespace

Ownership::Ownership(const Context& context, const Links& links, const CallTracker& calls,
                     const EncryptedPeers& encrypted, Consumers& consumers, const Pollers& pollers)
    : context_(context), links_(links), calls_(calls), encrypted_(encrypted) {
  for (Consumer& consumer : consumers.all()) all_.push_back(&consumer);
  place_connections(consumers);
  for (const auto& [tid, thread] : links.threads()) threads_[tid] = owners_of(tid, thread, pollers);

  if (all_.size() == 1) find_blocked_handler();

  const auto is_prompted = [](const auto& peer) {
    return peer.second.prompted.is_majority() && !peer.second.is_continuous;
  };
  if (all_.size() > 1 || std::ranges::none_of(links.peers(), is_prompted)) unprompting_ = all_;
  if (all_.size() == 1) return;
  for (const SocketId source : links.prompting_connections()) std::erase(unprompting_, of_connection(source));
}

// A handler that was blocked when whylag came shows nothing. But the application's only thread must be it, and while no
// thread comes to the client, the main thread in a call is taken to be.
void Ownership::find_blocked_handler() {
  std::vector<ThreadOwners*> threads;
  for (auto& [tid, thread] : threads_) {
    if (thread.links->is_application()) threads.push_back(&thread);
  }
  const auto is_unlinked = [](const ThreadOwners* each) { return each->owners.empty(); };
  if (threads.size() > 1 && std::ranges::all_of(threads, is_unlinked))
    std::erase_if(threads, [](const ThreadOwners* each) { return !each->links->is_main_in_call; });
  if (threads.size() != 1) return;
  threads.front()->is_task |= threads.front()->owners.empty();
  threads.front()->owners = all_;
}

void Ownership::place_connections(Consumers& consumers) {
  for (const auto& entry : links_.connections()) {
    const FetchConnection& connection = entry.second;
    const auto any_partition = [&](auto matches) {
      return std::ranges::any_of(connection.partitions,
                                 [&](const auto& each) { return matches(context_.topics.named(each.first)); });
    };
    Owners owners = all_;
    narrow(owners, [&](const Consumer* each) {
      return connection.client != ClientHandle{} && each == consumers.find(connection.client);
    });
    narrow(owners, [&](const Consumer* each) { return each->has_client_id(connection.client_id); });
    narrow(owners, [&](const Consumer* each) {
      return any_partition([&](const TopicPartition& key) { return each->books().accounts().all().contains(key); });
    });
    narrow(owners, [&](const Consumer* each) {
      return std::ranges::any_of(consumers.clients(), [&](const auto& client) {
        const auto& topics = client.second.identity.topics;
        return client.second.consumer == each && any_partition([&](const TopicPartition& key) {
                 return std::ranges::count(topics, key.topic, &std::pair<TopicId, std::string>::second) > 0;
               });
      });
    });
    if (owners.size() == 1) connections_[entry.first] = owners.front();
  }
}

Ownership::ThreadOwners Ownership::owners_of(Tid tid, const ThreadLinks& thread, const Pollers& pollers) const {
  ThreadOwners found{.links = &thread};
  if (thread.role == Role::runtime || thread.role == Role::collector) return found;
  if (context_.has_goroutines) return {all_, false, &thread};
  const auto add_pollers = [&](Tid poller) {
    for (Consumer* consumer : all_) {
      const Owners* polled = find_in(pollers, poller);
      if (consumer->polls_on(poller) || (polled != nullptr && std::ranges::count(*polled, consumer) > 0))
        add_once(found.owners, consumer);
    }
  };
  add_pollers(tid);
  const bool takes_records = !found.owners.empty();
  if (!takes_records) {
    for (const SocketId socket : thread.fetches) add_once(found.owners, of_connection(socket));
  }
  if (found.owners.empty() && (thread.polls() || thread.is_worker())) {
    for (const Tid handler : thread.fed_by) add_pollers(handler);
    for (const SocketId socket : found.owners.empty() ? thread.fed_from : std::set<SocketId>{})
      add_once(found.owners, of_connection(socket));
    if (found.owners.empty() && all_.size() == 1) found.owners = all_;
  }
  // An event loop runs whatever else the program has to do, too.
  found.is_task =
      !found.owners.empty() && thread.is_application() && (context_.threads_are_tasks || !thread.drives_client());
  return found;
}

Consumer* Ownership::of_connection(SocketId socket) const {
  Consumer* const* owner = find_in(connections_, socket);
  return owner != nullptr ? *owner : all_.size() == 1 ? all_.front() : nullptr;
}

const Ownership::ThreadOwners& Ownership::of_thread(Tid thread) const {
  static const ThreadOwners kNobody;
  const ThreadOwners* found = find_in(threads_, thread);
  return found != nullptr ? *found : kNobody;
}

// With --tls, a connection's first requests are seen before it is known to be Kafka's.
bool Ownership::may_be_to_broker(const Call& call) const {
  const std::string& kind = context_.reasons.kind_of(call.peer);
  const bool may_be_encrypted = kind == name_of(Protocol::tls) || (kind.empty() && call.kind == Call::Kind::unasked);
  return kind == name_of(Protocol::kafka) ||
         (may_be_encrypted &&
          encrypted_.may_be_broker(context_.reasons.target_of(call.peer), !calls_.is_blocked_on(call.peer),
                                   !links_.connections().empty()));
}

// Goroutines and event loops serve several consumers on the same threads. A caller then belongs to the consumer whose
// records set its calls off, and one that never pauses to a consumer whose records set nothing off.
Owners Ownership::owners_by_caller(const Call& call) const {
  if (all_.size() == 1) return all_;
  const CallerLinks* caller = links_.caller(call.caller);
  if (Consumer* source = caller != nullptr ? of_connection(caller->source) : nullptr) return {source};
  return unprompting_.empty() ? all_ : unprompting_;
}

Ownership::CallOwners Ownership::of_call(const Call& call) const {
  const ThreadOwners& thread = of_thread(call.thread);
  if (call.kind == Call::Kind::commit) return {thread.owners.size() == 1 ? thread.owners : Owners{}};
  if (call.kind == Call::Kind::kafka || thread.links == nullptr || !thread.links->is_application() ||
      calls_.is_sink(call.peer) || may_be_to_broker(call))
    return {};
  const bool blocks_its_thread = calls_.is_blocked_on(call.peer) || context_.threads_are_tasks;
  const bool is_holders =
      blocks_its_thread && !context_.has_goroutines && (thread.is_task || thread.links->drives_client());
  const Certainty if_it_answers = calls_.answers(call.peer) ? Certainty::sure : Certainty::doubtful;
  if (is_holders && thread.owners.size() == 1) return {thread.owners, if_it_answers};

  const PeerLinks* peer = find_in(links_.peers(), call.peer);
  if (peer == nullptr || (blocks_its_thread && thread.links->serving.value() > 0.2)) return {};
  if (context_.is_wire_hidden && peer->is_continuous) return {owners_by_caller(call), if_it_answers};
  if (peer->prompted.is_majority() && !(peer->is_continuous && unprompting_.empty())) {
    const bool is_convincing =
        peer->prompted.weight() >= kConvincingCalls || peer->followed_lone_record || context_.has_goroutines;
    return {owners_by_caller(call), is_convincing ? if_it_answers : Certainty::doubtful};
  }
  if (!peer->is_continuous || unprompting_.empty()) return {};
  // One caller that waits long, again and again, may as well be a loop of long polls.
  return {unprompting_,
          peer->quick.is_majority() || peer->is_called_concurrently ? if_it_answers : Certainty::doubtful};
}

void Ownership::note_caller(const Call& call) {
  ThreadOwners* thread = call.kind == Call::Kind::request ? find_in(threads_, call.thread) : nullptr;
  if (thread == nullptr || !thread->owners.empty()) return;
  if (const auto [owners, certainty] = of_call(call); certainty != Certainty::doubtful) thread->owners = owners;
}

bool Ownership::is_poller_followed(const Consumer& consumer) const {
  bool is_followed = false;
  for (const auto& [tid, thread] : threads_) {
    if (!thread.links->is_application() || std::ranges::count(thread.owners, &consumer) == 0) continue;
    const bool shows_its_polls =
        (context_.threads_are_tasks && thread.links->drives_client()) || thread.links->waits_on_queue;
    if (!shows_its_polls) return false;
    is_followed = true;
  }
  return is_followed;
}

}  // namespace whylag::analysis
