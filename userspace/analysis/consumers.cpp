#include "analysis/consumers.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostGroups = 256;
constexpr std::size_t kMostClients = 1024;

}  // namespace

void Consumers::identify(const ClientIdentified& client) {
  Client& known = open_bounded(clients_, client.client, kMostClients);
  if (known.closed_at) known = {};
  known.identity = client;
  if (!client.group) return;
  known.consumer = &of_group(*client.group);
  known.consumer->add_client_id(client.client_id);
  groups_are_readable_ = true;
}

Consumer& Consumers::of_group(const std::string& group) {
  Consumer* nameless = only();
  if (nameless != nullptr && !nameless->group() && !groups_are_readable_) nameless->set_group(group);
  return find_or_add(group);
}

Consumer& Consumers::of_client(ClientHandle client) {
  if (Consumer* known = find(client)) return *known;
  const bool may_have_group = !groups_are_readable_ || client == ClientHandle{};
  Consumer& consumer = may_have_group && only() != nullptr ? *only() : find_or_add(std::nullopt);
  open_bounded(clients_, client, kMostClients).consumer = &consumer;
  return consumer;
}

void Consumers::note_poll(ClientHandle client, Tid thread) {
  of_client(client);
  Client& known = clients_.at(client);
  const Tid last = std::exchange(known.last_poller, thread);
  known.is_polled = true;
  if (client != ClientHandle{}) known.moves.vote(last != Tid{} && last != thread);
}

void Consumers::close(ClientHandle client, Instant time) {
  if (Client* known = find_in(clients_, client)) known->closed_at = known->closed_at.value_or(time);
}

void Consumers::ensure_one() {
  if (consumers_.empty()) find_or_add(std::nullopt);
}

Consumer* Consumers::find(ClientHandle client) {
  const Client* known = find_in(clients_, client);
  return known == nullptr ? nullptr : known->consumer;
}

Consumer* Consumers::find(const std::string& group) {
  const auto found = std::ranges::find(consumers_, group, &Consumer::group);
  return found == consumers_.end() ? nullptr : &*found;
}

std::optional<ClientHandle> Consumers::waited_on(std::uint64_t futex) const {
  for (const auto& [handle, client] : clients_) {
    const auto holds_it = [futex](AddressRange queue) { return futex >= queue.begin && futex < queue.end; };
    if (!client.closed_at && std::ranges::any_of(client.identity.queues, holds_it)) return handle;
  }
  return std::nullopt;
}

Consumer& Consumers::find_or_add(const std::optional<std::string>& group) {
  const auto found = std::ranges::find(consumers_, group, &Consumer::group);
  if (found != consumers_.end()) return *found;
  if (group && consumers_.size() >= kMostGroups) return find_or_add(std::nullopt);
  return consumers_.emplace_back(context_, group);
}

}  // namespace whylag::analysis
