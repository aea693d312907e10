#include "analysis/consumers.h"

namespace whylag::analysis {

void Consumers::identify(const ClientIdentified& client) {
  Client& known = open_bounded(clients, client.client, kMostClients);
  if (known.closed_at) known = {};
  known.identity = client;
  if (!client.group) return;
  known.consumer = &of_group(*client.group);
  known.consumer->add_client_id(client.client_id);
  groups_are_readable_ = true;
}

Consumer& Consumers::of_group(const std::string& group) {
  Consumer* nameless = only();
  if (nameless != nullptr && !nameless->group && !groups_are_readable_) nameless->group = group;
  return find_or_add(group);
}

void Consumers::note_poller(ClientHandle client, Tid thread, bool is_entry, bool is_hook) {
  Client& known = open_bounded(clients, client, kMostClients);
  const bool may_have_group = !groups_are_readable_ || client == ClientHandle{};
  if (known.consumer == nullptr)
    known.consumer = may_have_group && only() != nullptr ? only() : &find_or_add(std::nullopt);
  if (!known.closed_at) insert_bounded(known.pollers, thread, kMostClients);
  known.is_hooked |= is_hook;
  if (is_entry && client != ClientHandle{}) known.moves.vote(known.last_poller != Tid{} && known.last_poller != thread);
  if (is_entry) known.last_poller = thread;
}

void Consumers::close(ClientHandle client, Instant time) {
  if (Client* known = find_in(clients, client)) known->closed_at = known->closed_at.value_or(time);
}

void Consumers::ensure_one() {
  if (all.empty()) find_or_add(std::nullopt);
}

Consumer* Consumers::find(const std::optional<std::string>& group) {
  const auto found = std::ranges::find(all, group, &Consumer::group);
  return found == all.end() ? nullptr : &*found;
}

Consumer* Consumers::of_goroutine(ClientHandle goroutine, const RecordTaken* taken) {
  if (only() != nullptr || taken == nullptr)
    return goroutines_.contains(goroutine) ? goroutines_.at(goroutine) : only();
  std::vector<Consumer*> readers;
  for (Consumer& each : all) {
    each.books.accounts.name_topic_of(record_of(*taken));
    each.books.accounts.follow_names();
    if (each.books.accounts.all().contains(taken->partition)) readers.push_back(&each);
  }
  return open_bounded(goroutines_, goroutine, kMostClients) = readers.size() == 1 ? readers.front() : nullptr;
}

std::optional<ClientHandle> Consumers::waited_on(std::uint64_t futex) const {
  for (const auto& [handle, client] : clients) {
    const auto holds_it = [futex](AddressRange queue) { return futex >= queue.begin && futex < queue.end; };
    if (!client.closed_at && std::ranges::any_of(client.identity.queues, holds_it)) return handle;
  }
  return std::nullopt;
}

Consumer& Consumers::find_or_add(const std::optional<std::string>& group) {
  if (Consumer* known = find(group)) return *known;
  if (group && all.size() >= kMostGroups) return find_or_add(std::nullopt);
  return all.emplace_back(context_, group);
}

}  // namespace whylag::analysis
