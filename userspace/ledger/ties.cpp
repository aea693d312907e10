#include "ledger/ties.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

// Of a caller's calls, how many must follow a consumer's records for the caller to be that consumer's.
constexpr double kProvokedShare = 0.3;

void add_once(Owners& owners, Consumer* consumer) {
  if (consumer != nullptr && std::ranges::find(owners, consumer) == owners.end()) owners.push_back(consumer);
}

// Keeps those that match, unless none does.
template <typename Predicate>
void narrow(Owners& owners, Predicate matches) {
  if (std::ranges::any_of(owners, matches)) std::erase_if(owners, [&](const Consumer* each) { return !matches(each); });
}

}  // namespace

Ties::Ties(const Recorder& recorder, Consumers& consumers, const PartitionLogs& logs) : recorder_(recorder) {
  for (Consumer& consumer : consumers.all()) all_.push_back(&consumer);
  for (const auto& entry : recorder.fetch_sockets()) {
    const FetchSocket& socket = entry.second;
    Owners owners = all_;
    narrow(owners, [&](const Consumer* each) { return each->has_client_id(socket.client_id); });
    narrow(owners, [&](const Consumer* each) {
      return std::ranges::any_of(socket.partitions, [&](const TopicPartition& fetched) {
        return each->progress().knows(logs.named(fetched));
      });
    });
    if (owners.size() == 1) fetches_[entry.first] = owners.front();
  }
  if (all_.size() == 1) return;
  for (const auto& [key, caller] : recorder.calls().callers()) {
    for (const Consumer* provoker : provokers_of(caller)) provokers_.insert(provoker);
  }
}

Consumer* Ties::of_fetches(SocketId socket) const {
  const auto found = fetches_.find(socket);
  return found == fetches_.end() ? nullptr : found->second;
}

void Ties::add_readers(const ThreadTraits& thread, Owners& owners) const {
  for (const SocketId socket : thread.fetches) add_once(owners, of_fetches(socket));
}

const Owners& Ties::of_thread(Tid thread) {
  const auto [entry, is_new] = threads_.try_emplace(thread);
  Owners& owners = entry->second;
  const ThreadTraits* traits = recorder_.traits_of(thread);
  if (!is_new || traits == nullptr || traits->role == Role::runtime) return owners;
  if (traits->role == Role::collector) return owners = all_;
  add_readers(*traits, owners);
  if (owners.empty() && traits->serves()) return owners;
  if (owners.empty()) {
    for (const Tid waker : traits->talks_to) {
      if (const ThreadTraits* reader = recorder_.traits_of(waker)) add_readers(*reader, owners);
    }
  }
  // A pool that is never out of work is never woken.
  if (owners.empty() && (traits->calls > 0 || traits->serves_client)) owners = all_;
  return owners;
}

Owners Ties::provokers_of(const Caller& caller) const {
  std::map<Consumer*, std::uint64_t> provoked;
  for (const auto& [source, count] : caller.provoked_by) provoked[of_fetches(source)] += count;
  Owners owners;
  for (const auto& [consumer, count] : provoked) {
    if (static_cast<double>(count) >= kProvokedShare * static_cast<double>(caller.calls)) add_once(owners, consumer);
  }
  return owners;
}

// Goroutines and event loops serve several consumers on the same threads. A caller then belongs to the consumer
// whose records set its calls off, and one that never rests to a consumer whose records set nothing off.
Owners Ties::of_call(Tid thread, std::uint64_t caller) {
  const auto known = recorder_.calls().callers().find(caller);
  Owners owners = of_thread(thread);
  if (known == recorder_.calls().callers().end()) return owners;
  if (known->second.serves || owners.empty()) return {};
  if (all_.size() == 1) return owners;
  if (owners.size() == 1 && known->second.is_blocked_on) return owners;
  owners = provokers_of(known->second);
  if (!owners.empty()) return owners;
  owners = all_;
  narrow(owners, [&](const Consumer* each) { return !provokers_.contains(each); });
  return owners;
}

}  // namespace whylag::ledger
