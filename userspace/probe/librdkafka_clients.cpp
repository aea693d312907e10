#include "probe/librdkafka_clients.h"

#include <algorithm>

#include "probe/events.h"
#include "probe/procfs.h"

namespace whylag::probe {
namespace {

using namespace std::chrono_literals;

constexpr int kResolveAttempts = 100;
constexpr std::size_t kMostClients = 1024;
constexpr Duration kTopicRefresh = 1s;
constexpr Duration kRarestTopicRefresh = 30s;
constexpr Duration kLateRecordGrace = 3s;

}  // namespace

Result<> LibrdkafkaClients::on_started(Tid main_thread) {
  has_late_record_hook_ = true;
  // Opened again because the process may have called exec.
  memory_ = ClientMemory{pid_};
  if (unresolved_main_threads_.size() < kMostClients) unresolved_main_threads_[main_thread] = kResolveAttempts;
  return hooks_.attach();
}

void LibrdkafkaClients::refresh(Instant now, Observations& out) {
  for (auto thread = unresolved_main_threads_.begin(); thread != unresolved_main_threads_.end();) {
    const auto futex = futex_waited_on(pid_, thread->first);
    const auto client = futex ? memory_.client_waiting_on(*futex) : std::nullopt;
    if (client) identify(now, *client, out);
    thread = client || --thread->second == 0 ? unresolved_main_threads_.erase(thread) : std::next(thread);
  }
  if (now < next_topic_refresh_) return;
  next_topic_refresh_ = now + std::clamp((now - last_news_) / 4, kTopicRefresh, kRarestTopicRefresh);
  for (const auto& [client, known] : clients_) identify(now, client, out);
}

void LibrdkafkaClients::identify(Instant time, ClientHandle client, Observations& out) {
  if (clients_.size() >= kMostClients && !clients_.contains(client)) return;
  ClientIdentified identified = memory_.identify(client);
  const auto [known, is_new] = clients_.try_emplace(client, identified);
  if (!is_new) {
    const bool is_news = identified.group && (identified.group != known->second.group);
    if (!is_news && (identified.group != known->second.group || identified.topics == known->second.topics)) return;
    known->second = identified;
  }
  has_group_ |= identified.group.has_value();
  last_news_ = time;
  for (const AddressRange queue : identified.queues)
    programs_->set_queue_head(kernel_pid_, client, head_of_queue(queue));
  out.push_back({.time = time, .pid = pid_, .what = std::move(identified)});
}

// The event API also serves producers' and commits' queues, whose polls end no work.
bool LibrdkafkaClients::is_record_queue(const wl_call& call) const {
  const auto client = clients_.find(ClientHandle{call.handle});
  const auto is_this = [&](AddressRange queue) { return queue.begin == futexes_of_queue(call.queue).begin; };
  return record_queues_.contains(call.queue) ||
         (client != clients_.end() && std::ranges::any_of(client->second.queues, is_this));
}

void LibrdkafkaClients::on_mark(const wl_mark& mark, Observations& out) {
  Observation observation = observation_at(mark.header);
  const ClientHandle client{mark.call.handle};
  const bool is_entry = mark.header.type == WL_EVENT_HOOK_ENTRY;
  if (mark.hook == WL_HOOK_CLOSE) {
    clients_.erase(client);
  } else if (client != ClientHandle{} && !clients_.contains(client)) {
    identify(observation.time, client, out);
  }

  if (mark.hook == WL_HOOK_CLOSE) {
    observation.what = ClientClosed{client};
  } else if (mark.hook == WL_HOOK_ASSIGN) {
    next_topic_refresh_ = last_news_ = observation.time;
    observation.what = AssignmentSet{client, mark.call.argument == 0};
  } else if (mark.hook == WL_HOOK_QUEUE_POLL && !is_record_queue(mark.call)) {
    if (!observation.after_loss) return;
    observation.what = Wait{.blocked = observation.time, .woken = observation.time, .activity = Activity::runnable};
  } else if (is_entry || mark.hook == WL_HOOK_APPLICATION_CALLBACK) {
    if (is_entry && (mark.hook == WL_HOOK_QUEUE_CALLBACK || mark.hook == WL_HOOK_TOPIC_CALLBACK)) {
      hooks_.attach_to_callback(mark.call.argument);
    }
    if (!first_poll_) first_poll_ = observation.time;
    observation.what = PollEntered{client};
  } else {
    observation.what = PollReturned{client};
  }
  out.push_back(std::move(observation));
}

void LibrdkafkaClients::on_record(const wl_record& record, Observations& out) {
  if (record.mark.hook == WL_HOOK_EVENT_MESSAGE && record_queues_.size() < kMostClients) {
    record_queues_.insert(record.mark.call.queue);
  }
  out.push_back(observation_at(record.mark.header));
  out.back().what = translate_record(record);
}

Breakpoints LibrdkafkaClients::release_spent_hook(Instant now) {
  if (!has_late_record_hook_ || !first_poll_ || now - *first_poll_ < kLateRecordGrace) return {};
  has_late_record_hook_ = false;
  return hooks_.release_late_record_hook();
}

}  // namespace whylag::probe
