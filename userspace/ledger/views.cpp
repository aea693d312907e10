#include "ledger/views.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostSlowCalls = 2000;
constexpr Duration kReadingTime = std::chrono::milliseconds{20};
constexpr Duration kLongestListing = std::chrono::seconds{30};
// Clients' defaults, and a little more.
constexpr Duration kBetweenHeartbeats = std::chrono::milliseconds{3500};
constexpr Duration kBetweenCommits = std::chrono::milliseconds{5500};

// Why the wire's view is the better one. Empty if it is not. The reports cover that share of the process's life.
std::string_view shortfall_of(const ConsumerReport& marked, const ConsumerReport& wire, Runtime runtime, bool had_one,
                              double share_of_life) {
  const Evidence& evidence = marked.evidence;
  if (marked.handlers == 0 && runtime == Runtime::jvm && !evidence.polled_by_changing_threads)
    return "no poll was seen.";
  if (!wire.latency && !had_one) return {};
  if (evidence.polled_by_changing_threads) return "changing threads poll this client.";
  if (!evidence.handed_off || evidence.handed_off->empty()) return {};
  // The wire's view must have seen most of what those threads did.
  const Duration seen = total_of(wire.handler_time) - total_of(wire.handler_time, Cause::idle);
  const CauseTime& most = evidence.handed_off->front();
  const bool is_missed =
      total_of(wire.handler_time, most.cause) == Duration::zero() || seen < most.time * share_of_life / 20;
  return is_missed && !had_one ? "" : "the polling thread hands records to other threads.";
}

}  // namespace

void Views::add(Observation& observation) {
  if (auto* fact = std::get_if<KafkaFact>(&observation.what)) {
    fetches_.add(observation.time, *fact);
  } else if (const auto* taken = std::get_if<RecordTaken>(&observation.what)) {
    if (const auto topic = marked_.topic_shown_by(*taken)) {
      Observation named{.time = observation.time, .pid = observation.pid, .what = KafkaFact{.what = *topic}};
      for (Process* view : {&wire_, &marked_}) view->add(named);
    }
  } else if (auto* call = std::get_if<CallStack>(&observation.what)) {
    slow_calls_.push_back({observation.time, observation.tid, std::move(call->stack)});
    if (slow_calls_.size() > kMostSlowCalls) slow_calls_.pop_front();
  } else if (const auto* found = std::get_if<ProcessFound>(&observation.what)) {
    identity_ = *found;
  } else if (const auto* client = std::get_if<ClientIdentified>(&observation.what)) {
    if (clients_.size() < kMostSlowCalls) clients_[client->client] = *client;
  } else if (const auto* closed = std::get_if<ClientClosed>(&observation.what)) {
    clients_.erase(closed->client);
  }
  wire_.add(observation);
  marked_.add(observation);
}

void Views::restart(Instant now) {
  marked_.restart(now);
  wire_.restart(now);
  period_start_ = now;
  has_forgotten_ = false;
  while (!slow_calls_.empty() && slow_calls_.front().answered < now - kLongestListing) slow_calls_.pop_front();
}

bool Views::is_settled(Instant now) const {
  if (leading().has_nameless_consumer()) return now - first_seen_ > kBetweenCommits;
  return marked_.follows_threads() || now - first_seen_ > kBetweenHeartbeats;
}

std::unique_ptr<Views> Views::afresh(Pid pid, const Settings& settings, Instant now) const {
  auto fresh = std::make_unique<Views>(pid, settings, now);
  const auto tell = [&](auto what) {
    Observation observation{.time = now, .pid = pid, .what = std::move(what)};
    fresh->add(observation);
  };
  tell(identity_);
  for (const auto& [handle, client] : clients_) tell(client);
  for (const auto& [id, name] : marked_.logs().names()) tell(KafkaFact{.what = TopicNamed{id, name}});
  fresh->has_forgotten_ = true;
  fresh->born_ = born_;
  return fresh;
}

std::vector<ConsumerReport> Views::report(Instant now) {
  std::vector<ConsumerReport> reports = choose(now);
  for (ConsumerReport& report : reports) {
    fetches_.complete(report, leading().logs(), now);
    for (SlowWork& work : report.slow_work) add_stack(work);
    report.evidence.has_gaps |= has_forgotten_;
    report.first_seen = born_;
  }
  return reports;
}

// With no thread to go by, the stack must be that of the only slow call answered as the work ended.
void Views::add_stack(SlowWork& work) const {
  if (work.causes.empty() || work.causes.front().cause != Cause::call) return;
  const Instant end = work.start + work.time;
  const bool has_thread = work.handler != kWholeProcess;
  std::set<Stack> stacks;
  for (auto call =
           std::ranges::lower_bound(slow_calls_, has_thread ? work.start : end - kReadingTime, {}, &SlowCall::answered);
       call != slow_calls_.end() && call->answered <= (has_thread ? end : end + kReadingTime); ++call) {
    if (!has_thread || call->thread == work.handler) stacks.insert(call->stack);
  }
  if (stacks.size() == 1) work.stack = *stacks.begin();
}

std::vector<ConsumerReport> Views::choose(Instant now) {
  const auto had_shortfall = std::exchange(groups_on_the_wire_, {});
  const double share_of_life = Span{now - period_start_ + Duration{1}} / (now - first_seen_ + Duration{1});
  std::vector<ConsumerReport> from_wire = wire_.report(now);
  std::vector<ConsumerReport> reports = marked_.follows_threads() ? marked_.report(now) : std::vector<ConsumerReport>{};
  if (reports.empty()) return from_wire;
  for (ConsumerReport& report : reports) {
    // A consumer that assigns its own partitions may show its group only to the agent.
    const bool is_only = reports.size() == 1 && from_wire.size() == 1;
    const auto wire = is_only ? from_wire.begin() : std::ranges::find(from_wire, report.group, &ConsumerReport::group);
    if (wire == from_wire.end()) continue;
    // An idle fetch session names no partition.
    report.evidence.fetches_are_empty = report.records == 0U && wire->evidence.fetches_are_empty;
    const std::string_view shortfall =
        shortfall_of(report, *wire, marked_.runtime(), had_shortfall.contains(report.group), share_of_life);
    if (shortfall.empty()) continue;
    groups_on_the_wire_.insert(report.group);
    if (report.group) wire->group = report.group;
    if (report.evidence.handed_off) wire->attribution = Attribution::process;
    report = *wire;
    report.evidence.why_unhooked = shortfall;
  }
  return reports;
}

}  // namespace whylag::ledger
