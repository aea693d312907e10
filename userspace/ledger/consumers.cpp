#include "ledger/consumers.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostGroups = 256;
constexpr std::size_t kMostClients = 1024;

}  // namespace

void Consumers::identify(const ClientIdentified& client) {
  if (clients_.size() >= kMostClients) clients_.erase(clients_.begin());
  Client& known = clients_[client.client];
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
  if (clients_.size() < kMostClients) clients_[client].consumer = &consumer;
  return consumer;
}

void Consumers::ensure_one() {
  if (consumers_.empty()) find_or_add(std::nullopt);
}

Consumer* Consumers::find(ClientHandle client) {
  const auto known = clients_.find(client);
  return known == clients_.end() ? nullptr : known->second.consumer;
}

Consumer* Consumers::find(const std::string& group) {
  const auto found = std::ranges::find(consumers_, group, &Consumer::group);
  return found == consumers_.end() ? nullptr : &*found;
}

Consumer* Consumers::polled_through(std::uint64_t futex) {
  for (const auto& [handle, client] : clients_) {
    for (const AddressRange queue : client.identity.queues) {
      if (futex >= queue.begin && futex < queue.end) return client.consumer;
    }
  }
  return nullptr;
}

Consumer& Consumers::find_or_add(const std::optional<std::string>& group) {
  const auto found = std::ranges::find(consumers_, group, &Consumer::group);
  if (found != consumers_.end()) return *found;
  if (group && consumers_.size() >= kMostGroups) return find_or_add(std::nullopt);
  surroundings_.has_one_consumer = consumers_.empty();
  return consumers_.emplace_back(surroundings_, group);
}

}  // namespace whylag::ledger
