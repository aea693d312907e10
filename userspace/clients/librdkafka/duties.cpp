#include "clients/librdkafka/duties.h"

#include "runtimes/libraries.h"

namespace whylag::clients::librdkafka {
namespace {

using runtimes::native::Site;

constexpr std::size_t kMostPollers = 1024;
constexpr std::size_t kMostFunctions = 1024;
constexpr std::size_t kMostFunctionsOfPoller = 64;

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
  const auto polls = [&](runtimes::Address function) { return calls_poll(threads.code(), function); };
  // A function may poll in one mode and wait for other threads in another.
  if (!evidence.has_polled && !pollers_.contains(task))
    return evidence.is_a_consumer_neglected && has_frame(polls) ? Duty::handling : Duty::unknown;

  Poller& known = poller(task);
  if (has_frame([&](runtimes::Address function) { return known.functions.contains(function) || polls(function); }))
    return Duty::handling;
  known.has_other_work |= stack.is_whole && wait->may_be_idle();
  return known.has_other_work ? Duty::unknown : Duty::handling;
}

Duties::Poller& Duties::poller(TaskId task) {
  if (pollers_.size() >= kMostPollers && !pollers_.contains(task)) pollers_.clear();
  return pollers_[task];
}

bool Duties::calls_poll(runtimes::native::CodeMap& code, runtimes::Address function) {
  if (callers_.size() >= kMostFunctions) callers_.clear();
  const auto [known, is_new] = callers_.try_emplace(function);
  if (is_new) known->second = std::ranges::any_of(code.callees_of(function), is_poll);
  return known->second;
}

}  // namespace whylag::clients::librdkafka
