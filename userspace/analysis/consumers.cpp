#include "analysis/consumers.h"

namespace whylag::analysis {

void Consumers::identify(const ClientIdentified& client) {
  Client& known = open_bounded(clients, client.client, kMostClients);
  if (known.closed_at) known = {};
  known.identity = client;
  if (!client.group) return;
  const Consumer* earlier = std::exchange(known.consumer, &of_group(*client.group));
  known.consumer->add_client_id(client.client_id);
  groups_are_readable_ = true;
  // It took a record before its group was known.
  const auto is_its_client = [&](const auto& entry) { return entry.second.consumer == earlier; };
  if (earlier == nullptr || earlier->group || std::ranges::any_of(clients, is_its_client)) return;
  forget(*earlier);
}

void Consumers::forget(const Consumer& consumer) {
  std::erase_if(clients, [&](const auto& entry) { return entry.second.consumer == &consumer; });
  std::erase_if(goroutines_, [&](const auto& entry) { return entry.second == &consumer; });
  all.remove_if([&](const Consumer& each) { return &each == &consumer; });
}

// A client with no group is a consumer once it has partitions. Those that Kafka Streams keeps for its stores never are.
void Consumers::on_state(const ClientState& state) {
  const bool is_for_stores =
      state.client_id.ends_with("restore-consumer") || state.client_id.ends_with("global-consumer");
  const bool is_gone = state.membership == ClientState::Membership::left && state.partitions.empty();
  if (is_for_stores || (!state.group && state.partitions.empty()) || (is_gone && !states.contains(state.client))) {
    states.erase(state.client);
    return;
  }
  open_bounded(states, state.client, kMostClients) = state;
  const bool may_have_group = !state.group && state.membership != ClientState::Membership::none;
  if (may_have_group) return ensure_one();
  (state.group ? of_group(*state.group) : find_or_add(std::nullopt)).add_client_id(state.client_id);
  groups_are_readable_ |= !state.group;
}

Consumer* Consumers::of_state(const ClientState& state) {
  if (!states.contains(state.client)) return nullptr;
  return state.group || state.membership == ClientState::Membership::none ? find(state.group) : only();
}

const ClientState* Consumers::state_of(TaskId task) const {
  for (const auto& [client, state] : states) {
    if (state.poller == task || std::ranges::count(state.partitions, task, &ClientState::Partition::handler) > 0)
      return &state;
  }
  return nullptr;
}

std::set<TopicPartition> Consumers::partitions_handled_by(TaskId task) const {
  std::set<TopicPartition> partitions;
  for (const auto& [client, state] : states) {
    for (const ClientState::Partition& each : state.partitions) {
      if (each.handler == task) partitions.insert(each.partition);
    }
  }
  return partitions;
}

Consumer* Consumers::of_task(TaskId task) {
  if (only() != nullptr) return only();
  if (const ClientState* state = state_of(task)) return of_state(*state);
  const auto found = std::ranges::find_if(all, [task](const Consumer& each) { return each.polls_on(thread_of(task)); });
  return found == all.end() ? nullptr : &*found;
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

void Consumers::forget_gone(Instant now) {
  if (all.size() < kMostGroups / 2) return;
  for (auto next = all.begin(); next != all.end();) {
    const Consumer& consumer = *next++;
    const auto is_open = [&](const auto& entry) {
      return entry.second.consumer == &consumer && !entry.second.closed_at;
    };
    if (consumer.is_gone(now) && std::ranges::none_of(clients, is_open)) forget(consumer);
  }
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
