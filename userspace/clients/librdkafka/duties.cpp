#include "clients/librdkafka/duties.h"

#include "runtimes/libraries.h"

namespace whylag::clients::librdkafka {
namespace {

using runtimes::native::Site;

constexpr std::size_t kMostPollers = 1024;
constexpr std::size_t kMostFunctions = 1024;
constexpr std::size_t kMostFunctionsOfPoller = 64;
constexpr std::size_t kMostCalleesSearched = 32;
constexpr std::uint64_t kLargestProgram = std::uint64_t{1} << 30U;

// rd_kafka_queue_poll is not among them: it also serves producers.
bool is_poll(std::string_view function) {
  constexpr std::array<std::string_view, 7> kPolls{"rd_kafka_consumer_poll",         "rd_kafka_consume",
                                                   "rd_kafka_consume_queue",         "rd_kafka_consume_batch",
                                                   "rd_kafka_consume_batch_queue",   "rd_kafka_consume_callback",
                                                   "rd_kafka_consume_callback_queue"};
  return std::ranges::count(kPolls, function) != 0;
}

const runtimes::Frame& own_frame_of(const Site& site) { return site.frames.back(); }
bool is_applications(const Site& site) { return !std::ranges::all_of(site.frames, runtimes::is_library); }

// A pool or an event loop calls its work by a pointer, and so may librdkafka's C++ interface be called.
void note_callers(std::span<const Site> stack, std::set<runtimes::Address>& functions) {
  const auto first = std::ranges::find_if(stack, is_applications);
  for (auto site = first; site != stack.end() && functions.size() < kMostFunctionsOfPoller; ++site) {
    if (!is_applications(*site) || (site != first && site->call != runtimes::native::CallKind::direct)) break;
    if (const runtimes::Address function = own_frame_of(*site).code) functions.insert(function);
  }
}

}  // namespace

Duty Duties::of(runtimes::native::ThreadReader& threads, Evidence evidence) {
  const auto& [task, wait, stack] = threads.last_reading();
  const std::span sites{stack.sites};
  // A callback of the application's may be running within the poll.
  const auto own = std::ranges::find_if(sites, is_applications);
  if (evidence.waits_for_records ||
      std::any_of(sites.begin(), own, [](const Site& site) { return is_poll(own_frame_of(site).function); })) {
    note_callers(sites, poller(task).functions);
    return Duty::polling;
  }
  const auto has_frame = [&](const auto& is_wanted) {
    return std::any_of(own, sites.end(),
                       [&](const Site& site) { return is_applications(site) && is_wanted(own_frame_of(site).code); });
  };
  // main() may wait for other threads, and call a function that drains the consumer once they have ended.
  const bool is_at_mutex = std::any_of(
      sites.begin(), own, [](const Site& site) { return own_frame_of(site).function.ends_with("pthread_mutex_lock"); });
  const bool is_idle = wait && wait->may_be_idle() && !is_at_mutex;
  const auto polls = [&](runtimes::Address function) {
    return reach_of(threads.code(), function) >= (is_idle ? Reach::own : Reach::by_callee);
  };
  // A function may poll in one mode and wait for other threads in another.
  if (!evidence.has_polled && !pollers_.contains(task))
    return evidence.is_a_consumer_neglected && has_frame(polls) ? Duty::handling : Duty::unknown;

  Poller& known = poller(task);
  if (has_frame([&](runtimes::Address function) { return known.functions.contains(function) || polls(function); }))
    return Duty::handling;
  known.has_other_work |= stack.is_whole && is_idle;
  return known.has_other_work ? Duty::unknown : Duty::handling;
}

Duties::Poller& Duties::poller(TaskId task) {
  if (pollers_.size() >= kMostPollers && !pollers_.contains(task)) pollers_.clear();
  return pollers_[task];
}

Duties::Reach Duties::reach_of(runtimes::native::CodeMap& code, runtimes::Address function) {
  if (const auto known = reaches_.find(function); known != reaches_.end()) return known->second;
  if (reaches_.size() >= kMostFunctions) reaches_.clear();
  if (reaches_.empty()) {
    offset_of_consume_ = code.offset_of_virtual("/librdkafka++", "N7RdKafka17KafkaConsumerImplE",
                                                "_ZN7RdKafka17KafkaConsumerImpl7consumeEi");
  }
  const auto callees = code.callees_of(function);
  Reach& reach = reaches_[function] = has_poll(callees) ? Reach::own : Reach::none;
  std::size_t searched = 0;
  for (const auto& [callee, symbol] : callees.direct) {
    // Another file's functions are far off.
    const bool is_near = std::max(callee, function) - std::min(callee, function) < kLargestProgram;
    if (reach != Reach::none || !is_near || symbol.starts_with("rd_") || ++searched > kMostCalleesSearched) continue;
    if (has_poll(code.callees_of(callee))) reach = Reach::by_callee;
  }
  return reach;
}

bool Duties::has_poll(const runtimes::native::Callees& callees) const {
  return std::ranges::any_of(callees.direct, [](const auto& callee) { return is_poll(callee.second); }) ||
         (offset_of_consume_ && callees.virtual_offsets.contains(*offset_of_consume_));
}

}  // namespace whylag::clients::librdkafka
