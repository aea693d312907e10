#include "clients/java/consumers.h"

#include "clients/client.h"

namespace whylag::clients::java {
namespace {

using runtimes::hotspot::JavaThread;
using runtimes::hotspot::unwrapped;

constexpr std::size_t kMostConsumers = 256;
constexpr std::size_t kMostSenders = 4096;
// From a thread through its holder, a future, an adapter and a lambda, to the object that has the consumer.
constexpr int kStepsToConsumer = 6;
// Above the agent's handles, which are identity hashes.
constexpr std::uint64_t kFirstHandle = std::uint64_t{1} << 33U;

std::vector<Match> consumers_near(const Object& root) {
  return nearest(root, kStepsToConsumer, [](const Object& each) { return static_cast<bool>(as_consumer(each)); });
}

}  // namespace

void Consumers::refresh(Instant now, std::vector<Event>& out) {
  // While the collector runs, no turn is spent on a reading that must fail.
  if (!roots_.heap.read([] { return true; })) return;
  roots_.search_new_classes();
  const std::uint64_t found_before = handles_given_;
  discoveries_.run(now, [&] { discover(out); });
  if (known_.empty()) return;
  const bool has_new_consumer = handles_given_ != found_before;
  if (has_new_consumer) {
    look_again();
    readings_ = pace_of_readings();
  }
  if (std::exchange(pollers_searched_, duties_.pollers().size()) < duties_.pollers().size() || has_new_consumer)
    searches_ = pace_of_searches();
  searches_.run(now, [&] { link_pollers(); });
  readings_.run(now, [&] {
    for (Known& known : known_) tell(known, now, out);
  });
}

Obstacle Consumers::why_unread() const {
  if (!roots_.heap.is_readable()) return "its collector, ZGC or Shenandoah, moves objects while they are read.";
  const auto is_unread = [](const Known& known) { return !known.told && known.failed_readings >= kMostFailedReadings; };
  return has_unrecognised_ || std::ranges::any_of(known_, is_unread)
             ? "its kafka-clients is not laid out as 2.8 to 4.x are."
             : Obstacle{};
}

// The first are those of the known consumers, in order, and are empty for one that has been closed.
std::vector<Consumer::Ways> Consumers::ways_to_each() {
  std::vector<Consumer::Ways> all;
  std::vector<Object> metrics;
  for (Known& known : known_) {
    metrics.push_back(known.consumer.find_parts_again().metrics);
    all.push_back(metrics.back() ? known.consumer.ways : Consumer::Ways{});
  }
  const auto ways_to = [&](const Object& found) -> Consumer::Ways& {
    const auto same = std::ranges::find(metrics, found);
    if (same != metrics.end()) return all[same - metrics.begin()];
    metrics.push_back(found);
    return all.emplace_back();
  };
  has_unrecognised_ = false;
  for (const JavaThread& thread : roots_.threads.list()) {
    const Object object = roots_.threads.object_of(thread);
    if (!is_clients_thread(object)) continue;
    const Parts parts = parts_from_thread(object);
    if (parts.metrics && parts.subscriptions) {
      ways_to(parts.metrics).thread = thread;
    } else {
      has_unrecognised_ = true;
    }
  }
  const Object beans = roots_.beans();
  for (const Beans& each : beans_by_consumer(beans).value_or(std::vector<Beans>{})) {
    const Parts parts = parts_from_beans(beans, each);
    if (parts.metrics && (parts.subscriptions || std::ranges::count(metrics, parts.metrics) != 0))
      ways_to(parts.metrics).beans = each;
  }
  return all;
}

void Consumers::discover(std::vector<Event>& out) {
  auto all = roots_.heap.read([this] { return ways_to_each(); });
  if (!all) all = roots_.heap.read([this] { return ways_to_each(); });
  if (!all) return;
  while (known_.size() < std::min(all->size(), kMostConsumers))
    known_.push_back({{roots_, ClientHandle{kFirstHandle + handles_given_++}}});
  for (std::size_t i = 0; i < known_.size(); ++i) known_[i].consumer.follow(std::move((*all)[i]));
  std::erase_if(known_, [&](const Known& known) {
    if (known.consumer.ways.thread || !known.consumer.ways.beans.consumer.empty()) return false;
    if (const auto& told = known.told) {
      out.push_back({.time = std::chrono::steady_clock::now(), .pid = jvm_->pid, .what = having_left(*told)});
    }
    return true;
  });
}

// For each known consumer, in order.
std::vector<Consumers::Lead> Consumers::search_for_consumers() {
  std::vector<Lead> leads(known_.size());
  const auto lead_of = [&](const Match& match) -> Lead* {
    const Object consumer = as_consumer(match.object);
    const auto known =
        std::ranges::find(known_, consumer["metrics"], [](Known& each) { return each.consumer.parts().metrics; });
    if (known == known_.end() || !consumer["metrics"]) return nullptr;
    Lead& lead = leads[known - known_.begin()];
    lead.fetcher = consumer["fetcher"].address();
    return &lead;
  };
  // A framework's rebalance listener refers to what runs the consumer, and Spring's notes its thread.
  for (Known& known : known_) {
    for (const Match& match : consumers_near(unwrapped(known.consumer.parts().subscriptions["rebalanceListener"]))) {
      const TaskId thread = roots_.threads.task_of(match.holder["consumerThread"]);
      if (Lead* lead = lead_of(match); lead != nullptr && thread != TaskId{}) lead->pollers = {thread};
    }
  }
  for (const auto& [task, poller] : duties_.pollers()) {
    for (const Match& match : consumers_near(roots_.heap.statics_of(poller.polling_class))) lead_of(match);
    auto matches = consumers_near(roots_.threads.object_of(task));
    for (const Match& match : matches) lead_of(match);
    // A StreamThread has its restore consumer too, which another thread may poll.
    std::erase_if(matches, [](const Match& match) {
      return is_restore_consumer(as_consumer(match.object)["clientId"].text().value_or(""));
    });
    Lead* lead = matches.size() == 1 ? lead_of(matches.front()) : nullptr;
    if (lead != nullptr && std::ranges::count(lead->pollers, task) == 0) lead->pollers.push_back(task);
  }
  return leads;
}

// Kafka Connect names a sink task's thread and its consumer after the task.
TaskId Consumers::poller_by_name(const Known& known) const {
  constexpr std::string_view kClientPrefix = "connector-consumer-";
  if (!known.told || !known.told->client_id.starts_with(kClientPrefix)) return {};
  const std::string name = "task-thread-" + known.told->client_id.substr(kClientPrefix.size());
  const auto named = std::ranges::find(duties_.pollers(), name, [](const auto& each) { return each.second.name; });
  return named == duties_.pollers().end() ? TaskId{} : named->first;
}

void Consumers::on_send(Tid thread, std::uint64_t socket) {
  if (senders_.size() >= kMostSenders) senders_.clear();
  senders_[socket] = thread;
}

// In the classic protocol the thread that polls does the client's I/O.
TaskId Consumers::poller_by_sockets(Known& known) {
  if (senders_.empty()) return {};
  const auto descriptors = roots_.heap.read([&] { return descriptors_of(known.consumer.parts()); });
  for (const int descriptor : descriptors.value_or(std::vector<int>{})) {
    const auto sender = senders_.extract(runtimes::socket_at(jvm_->pid, descriptor));
    if (sender && duties_.pollers().contains(task_of(sender.mapped()))) return task_of(sender.mapped());
  }
  return {};
}

void Consumers::link_pollers() {
  const auto has_ended = [this](TaskId task) {
    return thread_of(task) != Tid{} && !roots_.threads.find(thread_of(task));
  };
  for (const auto& [task, poller] : std::map{duties_.pollers()}) {
    if (has_ended(task)) duties_.forget(task);
  }
  for (Known& known : known_) {
    if (has_ended(known.consumer.seen_poller)) known.consumer.seen_poller = {};
  }
  if (std::ranges::all_of(known_, [](const Known& known) {
        return known.consumer.has_fetcher() && known.consumer.seen_poller != TaskId{};
      }))
    return;
  const auto leads = roots_.heap.read([this] { return search_for_consumers(); });
  for (std::size_t i = 0; leads && i < known_.size(); ++i) {
    Consumer& consumer = known_[i].consumer;
    const Lead& lead = (*leads)[i];
    if (lead.fetcher != 0 && !consumer.has_fetcher()) consumer.keep_fetcher(lead.fetcher);
    consumer.likely_poller = lead.pollers.size() == 1 ? lead.pollers.front() : poller_by_name(known_[i]);
  }
}

void Consumers::tell(Known& known, Instant now, std::vector<Event>& out) {
  auto state = known.consumer.read();
  known.failed_readings = state ? 0 : std::min(known.failed_readings + 1, kMostFailedReadings);
  if (!state) return;
  if (state->poller == TaskId{} && state->protocol != RebalanceProtocol::consumer)
    state->poller = known.consumer.seen_poller = poller_by_sockets(known);
  if (state->poller == TaskId{} && known_.size() == 1 && duties_.pollers().size() == 1)
    state->poller = duties_.pollers().begin()->first;
  if (state == known.told && now - known.told_at < kBetweenRetellings) return;
  known.told = state;
  known.told_at = now;
  out.push_back({.time = std::chrono::steady_clock::now(), .pid = jvm_->pid, .what = std::move(*state)});
}

Duty Consumers::duty_of(const runtimes::Task& task) {
  // The thread of an idle restore consumer waits outside its poll.
  const auto polled = std::ranges::find_if(known_, [&](const Known& known) {
    return known.told && known.told->poller == task.id && !known.told->partitions.empty() &&
           !is_restore_consumer(known.told->client_id);
  });
  if (polled == known_.end()) return duties_.of(task, false);
  const auto last_poll = task.awaiting == Awaiting::nothing ? polled->told->last_poll : std::nullopt;
  // A running thread shows no frames. A poll that runs, and does not wait, soon ends or takes another turn.
  const bool runs_outside_poll = std::exchange(polled->poll_before_run, last_poll) == last_poll && last_poll;
  return runs_outside_poll ? Duty::handling : duties_.of(task, true);
}

}  // namespace whylag::clients::java
