#include "clients/librdkafka/client.h"

#include <algorithm>

#include "probe/translation.h"
#include "runtimes/native/thread_wait.h"

namespace whylag::clients {
namespace {

using namespace std::chrono_literals;

// A client's main thread shows it only while asleep, and these take about 10 s.
constexpr int kResolveAttempts = 100;
constexpr std::size_t kMostClients = 1024;
constexpr Duration kTopicRefresh = 1s;
constexpr Duration kRarestTopicRefresh = 30s;
// After the first poll, for the process's other handlers to finish the records that they had.
constexpr Duration kLateRecordGrace = 3s;

Event queue_sample_of(const wl_record& next) {
  Event event = probe::event_at(next.event.header);
  event.what = QueueSampled{next.offset < 0 ? std::nullopt : std::optional{probe::translate_record(next)},
                            futexes_before_head(next.event.call.queue)};
  return event;
}

}  // namespace

void LibrdkafkaClient::hook(const Sign& sign) {
  if (sign.type != WL_EVENT_CLIENT_STARTED) return;
  has_late_record_hook_ = true;
  // Opened again because the process may have called exec.
  memory_ = ClientMemory{subject_.pid};
  if (unresolved_main_threads_.size() < kMostClients) unresolved_main_threads_[sign.thread] = kResolveAttempts;
  const Result<> hooked = hooks_.attach();
  subject_.found.uses_librdkafka = true;
  subject_.found.why_unhooked = obstacle_of(hooked);
}

void LibrdkafkaClient::on_event(Bytes raw, Events& out) {
  switch (probe::read_event<wl_header>(raw).type) {
    case WL_EVENT_HOOK_ENTRY:
    case WL_EVENT_HOOK_RETURN: return on_hook(probe::read_event<wl_hook_event>(raw), out);
    case WL_EVENT_RECORD: return on_record(probe::read_event<wl_record>(raw), out);
    case WL_EVENT_QUEUE_SAMPLE: return out.push_back(queue_sample_of(probe::read_event<wl_record>(raw)));
    default: break;
  }
}

void LibrdkafkaClient::refresh(Instant now, Events& out) {
  for (auto thread = unresolved_main_threads_.begin(); thread != unresolved_main_threads_.end();) {
    const auto wait = runtimes::ThreadWait::of(subject_.pid, thread->first);
    const auto client = wait ? memory_.client_waiting_on(wait->futex()) : std::nullopt;
    if (client) identify(now, *client, out);
    thread = client || --thread->second == 0 ? unresolved_main_threads_.erase(thread) : std::next(thread);
  }
  states_.refresh(now, out);
  if (now < next_topic_refresh_) return;
  next_topic_refresh_ = now + std::clamp((now - last_news_) / 4, kTopicRefresh, kRarestTopicRefresh);
  // Only a hook shows that one has been closed.
  if (clients_.size() > kMostClients / 2)
    std::erase_if(clients_, [this](const auto& each) { return !memory_.group_of(each.first); });
  for (const auto& [client, known] : clients_) identify(now, client, out);
}

void LibrdkafkaClient::identify(Instant time, ClientHandle client, Events& out) {
  if (clients_.size() >= kMostClients && !clients_.contains(client)) return;
  ClientIdentified identified = memory_.identify(client);
  if (identified.group) states_.follow(client);
  const auto [known, is_new] = clients_.try_emplace(client, identified);
  if (!is_new) {
    const bool is_news = identified.group && (identified.group != known->second.group);
    if (!is_news && (identified.group != known->second.group || identified.topics == known->second.topics)) return;
    known->second = identified;
  }
  subject_.shows_consumer |= identified.group.has_value();
  last_news_ = time;
  for (const AddressRange queue : identified.queues)
    subject_.programs.set_queue_head(subject_.kernel_pid, client, head_of_queue(queue));
  out.push_back({.time = time, .pid = subject_.pid, .what = std::move(identified)});
}

Duty LibrdkafkaClient::duty_of(const runtimes::Task& task) {
  auto* threads = dynamic_cast<runtimes::native::ThreadReader*>(subject_.tasks.get());
  if (threads == nullptr || !subject_.found.uses_librdkafka || threads->last_reading().task != task.id)
    return Duty::unknown;
  const auto& wait = threads->last_reading().wait;
  return duties_.of(*threads, {.waits_for_records = wait && is_queue_of_records(wait->futex()),
                               .has_polled = states_.is_poller(thread_of(task.id)),
                               .is_a_consumer_neglected = states_.has_neglected_consumer()});
}

bool LibrdkafkaClient::is_queue_of_records(std::uint64_t futex) const {
  const auto holds_it = [futex](AddressRange queue) { return queue.begin <= futex && futex < queue.end; };
  return std::ranges::any_of(clients_,
                             [&](const auto& client) { return std::ranges::any_of(client.second.queues, holds_it); });
}

// The event API also serves producers' and commits' queues, whose polls end no work.
bool LibrdkafkaClient::is_record_queue(const wl_call& call) const {
  const auto client = clients_.find(ClientHandle{call.handle});
  const auto is_this = [&](AddressRange queue) { return queue.begin == futexes_of_queue(call.queue).begin; };
  return record_queues_.contains(call.queue) ||
         (client != clients_.end() && std::ranges::any_of(client->second.queues, is_this));
}

void LibrdkafkaClient::identify_if_new(Instant time, ClientHandle client, Events& out) {
  if (client != ClientHandle{} && !clients_.contains(client)) identify(time, client, out);
}

void LibrdkafkaClient::on_hook(const wl_hook_event& hit, Events& out) {
  Event event = probe::event_at(hit.header);
  const ClientHandle client{hit.call.handle};
  const bool is_entry = hit.header.type == WL_EVENT_HOOK_ENTRY;
  if (hit.hook != WL_HOOK_CLOSE) identify_if_new(event.time, client, out);

  if (hit.hook == WL_HOOK_CLOSE) {
    clients_.erase(client);
    event.what = ClientClosed{client};
  } else if (hit.hook == WL_HOOK_ASSIGN) {
    next_topic_refresh_ = last_news_ = event.time;
    event.what = AssignmentSet{client, hit.call.argument == 0};
  } else if (hit.hook == WL_HOOK_QUEUE_POLL && !is_record_queue(hit.call)) {
    if (!event.after_loss) return;
    event.what = Wait{.blocked = event.time, .woken = event.time, .activity = Activity::runnable};
  } else if (is_entry || hit.hook == WL_HOOK_APPLICATION_CALLBACK) {
    if (is_entry && (hit.hook == WL_HOOK_QUEUE_CALLBACK || hit.hook == WL_HOOK_TOPIC_CALLBACK)) {
      hooks_.attach_to_callback(hit.call.argument);
    }
    if (!first_poll_) first_poll_ = event.time;
    states_.note_poll(client, event.tid);
    event.what = PollEntered{client};
  } else {
    event.what = PollReturned{client};
  }
  out.push_back(std::move(event));
}

void LibrdkafkaClient::on_record(const wl_record& record, Events& out) {
  if (record.event.hook == WL_HOOK_EVENT_MESSAGE && record_queues_.size() < kMostClients) {
    record_queues_.insert(record.event.call.queue);
  }
  Event event = probe::event_at(record.event.header);
  // Its poll may have begun before the hook at the entry was in.
  identify_if_new(event.time, ClientHandle{record.event.call.handle}, out);
  event.what = probe::translate_record(record);
  out.push_back(std::move(event));
}

Breakpoints LibrdkafkaClient::release_spent_hooks(Instant now) {
  if (!has_late_record_hook_ || !first_poll_ || now - *first_poll_ < kLateRecordGrace) return {};
  has_late_record_hook_ = false;
  return hooks_.release_late_record_hook();
}

}  // namespace whylag::clients
