#include "ledger/unhooked.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

// Longer than the usual 5 s between commits, and than the time between the probe's interim snapshots.
constexpr Duration kReplayDelay = 12s;
constexpr Duration kReplayStep = 1s;
constexpr std::size_t kMostRecorded = 150'000;
constexpr std::size_t kMostGoroutines = 1024;
constexpr double kBusyShare = 0.2;

bool polls(const ThreadTraits* thread) {
  return thread != nullptr && thread->role == Role::application && !thread->fetches.empty();
}

// Idling ends with a wake-up too, but never with one from a JVM's own threads, nor a poller's from its client's.
bool was_locked_out(const ThreadTraits& thread, const ThreadTraits* waker) {
  if (waker == nullptr) return false;
  if (waker->role == Role::runtime || waker->role == Role::collector) return polls(&thread) || thread.calls > 0;
  return polls(&thread) && (polls(waker) || waker->role == Role::client_other);
}

bool is_part_of_work(const ThreadBusy& busy, const ThreadTraits& thread, const Recorder& recorder, bool is_jvm) {
  switch (busy.effort) {
    case Effort::lock: return was_locked_out(thread, recorder.traits_of(busy.waker));
    case Effort::nap: return thread.calls > 0;
    case Effort::timed_futex:
      if (is_jvm && thread.role == Role::application && thread.idles_without_timeout()) return true;
      return thread.role == Role::application && thread.multiplexes && (thread.calls > 0 || !thread.fetches.empty());
    case Effort::work:
    case Effort::pause: break;
  }
  return true;
}

}  // namespace

void Unhooked::add(const Observation& observation) {
  recorder_.add(observation);
  if (!start_) {
    if (!std::holds_alternative<Wait>(observation.what) && recorder_.size() == 0) return;
    start_ = replayed_ = std::max(observation.time, surroundings_.settings.start.monotonic);
  }
  if (observation.time - replayed_ > kReplayDelay + kReplayStep) replay_until(observation.time - kReplayDelay);
  if (recorder_.size() > kMostRecorded) replay_until(replayed_ + (observation.time - replayed_) / 2);
  if (recorder_.size() > kMostRecorded) replay_until(observation.time);
}

void Unhooked::close(Instant end, bool is_last) {
  if (!start_) return;
  replay_until(end);
  for (Consumer& consumer : consumers_.all()) handler_of(consumer).close(is_last);
  busy_elsewhere_.clear();

  Ties ties{recorder_, consumers_, surroundings_.logs};
  for (const Tid thread : recorder_.threads()) {
    const ThreadTraits& traits = *recorder_.traits_of(thread);
    if (traits.role == Role::application && !traits.serves() && ties.of_thread(thread).empty())
      busy_elsewhere_.add(traits.busy);
  }
}

void Unhooked::restart() {
  for (auto& [consumer, handler] : handlers_) handler.restart();
}

std::size_t Unhooked::size() const {
  std::size_t size = recorder_.size();
  for (const auto& [consumer, handler] : handlers_) size += handler.size();
  return size;
}

void Unhooked::replay_until(Instant time) {
  Ties ties{recorder_, consumers_, surroundings_.logs};
  recorder_.take_until(time, [&](const Happening& happening) {
    replayed_ = std::max(replayed_, happening.time);
    std::visit([&](const auto& what) { replay(what, ties); }, happening.what);
  });
  replayed_ = std::max(replayed_, time);
  recorder_.prune(time - kReplayDelay);
}

RangeHandler& Unhooked::handler_of(Consumer& consumer) {
  RangeHandler& handler =
      handlers_.try_emplace(&consumer, surroundings_, consumer, start_.value_or(replayed_)).first->second;
  handler.advance(replayed_);
  return handler;
}

void Unhooked::replay(const ThreadBusy& busy, Ties& ties) {
  const ThreadTraits* thread = recorder_.traits_of(busy.thread);
  if (thread == nullptr) return;
  // Go's monitor thread waits in a timed futex whatever the goroutines wait for.
  const bool is_hint =
      busy.effort == Effort::timed_futex && thread->role == Role::application && surroundings_.runtime != Runtime::go;
  const bool is_jvm = surroundings_.runtime == Runtime::jvm;
  for (Consumer* consumer : ties.of_thread(busy.thread)) {
    if (is_part_of_work(busy, *thread, recorder_, is_jvm)) {
      handler_of(*consumer).begin_busy(busy);
    } else if (is_hint) {
      handler_of(*consumer).begin_hint(busy, is_jvm && polls(thread));
    }
  }
}

// With --tls, a connection's first requests are seen before it is known to be Kafka's.
bool Unhooked::may_be_to_broker(const CallBegun& call) const {
  const Reasons& reasons = surroundings_.reasons;
  const std::string& kind = reasons.kind_of(call.reason);
  if (call.is_commit || (kind != name_of(Protocol::tls) && kind != name_of(Protocol::kafka))) return false;
  const auto caller = recorder_.calls().callers().find(call.caller);
  const bool is_multiplexed = caller == recorder_.calls().callers().end() || !caller->second.is_blocked_on;
  return surroundings_.encrypted.may_be_broker(reasons.target_of(call.reason), is_multiplexed,
                                               !recorder_.fetch_sockets().empty());
}

void Unhooked::replay(CallBegun call, Ties& ties) {
  const CallTracker& calls = recorder_.calls();
  if (may_be_to_broker(call) || calls.is_sink(call.reason) ||
      (call.began_unseen && !calls.answers_promptly(call.reason)))
    return;
  const Owners owners = call.is_commit ? ties.of_thread(call.thread) : ties.of_call(call.thread, call.caller);
  if (!call.is_commit && !calls.is_known_to_answer(call.reason)) {
    for (Consumer* consumer : owners) handler_of(*consumer).begin_doubtful_call(call);
    return;
  }
  // To name the peer would blame it for both consumers, or for a request that the same event loop serves.
  const ThreadTraits* thread = recorder_.traits_of(call.thread);
  if ((owners.size() > 1 || (thread != nullptr && thread->serves())) && !call.is_commit)
    call.reason = Reason::handed_off;
  for (Consumer* consumer : owners) handler_of(*consumer).begin_call(call);
}

void Unhooked::replay(const Ended& ended, Ties& /*ties*/) {
  for (auto& [consumer, handler] : handlers_) {
    if (!handler.is_waiting_for(ended.id)) continue;
    handler.advance(replayed_);
    handler.end(ended.id);
  }
}

void Unhooked::replay(const OffsetsCommitted& committed, Ties& /*ties*/) {
  if (Consumer* consumer = consumers_.find(committed.group)) handler_of(*consumer).on(committed);
}

void Unhooked::replay(const RebalanceBegun& begun, Ties& /*ties*/) {
  if (Consumer* consumer = consumers_.find(begun.group)) handler_of(*consumer).on(begun);
}

void Unhooked::replay(const GoMark& mark, Ties& /*ties*/) {
  if (mark.kind == GoMark::Kind::suspended) {
    for (Consumer& each : consumers_.all()) handler_of(each).on(mark);
    return;
  }
  Consumer* consumer = consumers_.only();
  if (consumer == nullptr && !mark.record.partition.topic.empty()) {
    const auto reads_it = [&](const Consumer& each) { return each.progress().knows(mark.record.partition); };
    auto& all = consumers_.all();
    if (goroutines_.size() >= kMostGoroutines) goroutines_.clear();
    goroutines_[mark.goroutine] =
        std::ranges::count_if(all, reads_it) == 1 ? &*std::ranges::find_if(all, reads_it) : nullptr;
  }
  if (consumer == nullptr && goroutines_.contains(mark.goroutine)) consumer = goroutines_.at(mark.goroutine);
  if (consumer != nullptr) handler_of(*consumer).on(mark);
}

void Unhooked::replay(const ThreadSampled& sample, Ties& ties) {
  for (Consumer* consumer : ties.of_thread(sample.thread)) consumer->add_sample(sample.cause, sample.stack);
}

void Unhooked::replay(const EventsLost& lost, Ties& /*ties*/) {
  for (Consumer& consumer : consumers_.all()) handler_of(consumer).on(lost);
}

template <typename Fetch>
void Unhooked::replay(const Fetch& fetch, Ties& ties) {
  if (Consumer* consumer = ties.of_fetches(fetch.socket)) handler_of(*consumer).on(fetch);
}

const Work* Unhooked::work_for(const Consumer& consumer) const {
  const auto handler = handlers_.find(&consumer);
  return handler == handlers_.end() ? nullptr : handler->second.work_in_hand();
}

void Unhooked::complete(ConsumerReport& report, const Consumer& consumer) const {
  const auto handler = handlers_.find(&consumer);
  if (handler == handlers_.end() || !handler->second.is_exact()) report.precision = Precision::range;
  if (handler != handlers_.end()) handler->second.complete(report);
  if (consumer.has_had_records() &&
      busy_elsewhere_.total() > Span{replayed_ - start_.value_or(replayed_)} * kBusyShare) {
    report.evidence.handed_off = surroundings_.reasons.list(busy_elsewhere_);
  }
  // What was finished before a topic's name was learnt is still under its ID.
  const PartitionLogs& logs = surroundings_.logs;
  for (SlowWork& work : report.slow_work) {
    for (OffsetRange& range : work.ranges) range.partition = logs.named(range.partition);
  }
}

}  // namespace whylag::ledger
