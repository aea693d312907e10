// Why a thread was off the CPU.
#include <algorithm>

#include "ledger/consumer.h"
#include "ledger/thread.h"
#include "ledger/wait_rules.h"

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

// Shorter waits (for a page, or an allocator's lock) happen in the middle of parsing.
constexpr Duration kUnrelatedWait = 1ms;
// A condition variable alternates between futex words that lie close together.
constexpr std::uint64_t kFutexNeighbourhood = 64;
constexpr Duration kRetryGap = 1ms;
// A wait for Python's interpreter lock times out after 5 ms, and is no sign of a worker being given work.
constexpr Duration kParked = 1ms;
constexpr Duration kParkedWithTimeout = 10ms;

bool is_counted(Cause cause) { return cause == Cause::disk || cause == Cause::sleep || cause == Cause::pipe; }

}  // namespace

void Thread::wait(Instant time, const Wait& wait, const WaitContext& context) {
  clock_.run(wait.blocked);
  // A callback may commit, and waits for that in a futex too.
  if (wait.activity == Activity::futex && (context.polled != nullptr || !call_made_by(context))) woke_in_poll_ = time;
  if (wait.activity != Activity::runnable) {
    if (!continues_deferred_wait(wait)) clock_.settle();
    block(wait.woken, wait, context);
    last_wake_ = {wait.woken, time};
    last_wait_was_multiplexed_ = wait.activity == Activity::multiplex;
    if (last_wait_was_multiplexed_ || (context.waker != nullptr && context.waker->is_handler_)) free_at_ = time;
  }
  // Time on the run queue after a reply has come is not the peer's fault.
  clock_.spend(std::min(time, clock_.now() + wait.throttled), Reason::throttled);
  clock_.spend(time, Reason::contended);
  deferred_.resumed = clock_.now();
  if (wait.in_progress) clock_.settle();
  work_.end = clock_.now();
}

bool Thread::is_plain(const Wait& wait, const WaitContext& context) const {
  if (wait.activity == Activity::runnable) return !clock_.deferred_since();
  if (phase_ == Phase::polling || waits_for_records(wait, context) || reason_of_plain_wait(wait, reasons_)) return true;
  return wait.activity == Activity::multiplex && !calls_.awaited().empty();
}

bool Thread::continues_deferred_wait(const Wait& wait) const {
  const std::uint64_t distance = std::max(wait.futex, deferred_.futex) - std::min(wait.futex, deferred_.futex);
  return wait.activity == Activity::futex && distance <= kFutexNeighbourhood &&
         clock_.now() - deferred_.resumed <= kRetryGap;
}

void Thread::block(Instant woken, const Wait& wait, const WaitContext& context) {
  const auto reason = reason_of_plain_wait(wait, reasons_);
  const bool is_disk = reason && reasons_.cause_of(*reason) == Cause::disk && wait.activity != Activity::sync;
  if (!is_disk && woken - wait.blocked >= kUnrelatedWait) clock_.stop_parsing();

  if (phase_ == Phase::glimpsed && work_owner_ != nullptr && waits_for_records(wait, context))
    return idle_between_glimpses(woken, wait);
  is_idle_ = false;
  if (reason) {
    clock_.spend(woken, *reason,
                 is_counted(reasons_.cause_of(*reason)) && woken > clock_.now() && !wait.is_interim ? 1 : 0);
  } else if (context.polled != nullptr && phase_ == Phase::unmarked) {
    // A poll that no hook saw begin.
    serve(*context.polled);
    end_work(clock_.now());
    begin_work(context.polled);
    block_idle(woken);
    begin_work(context.polled);
  } else if (wait.activity == Activity::futex) {
    block_in_futex(woken, wait, context);
  } else {
    block_in_multiplexer(woken, wait, context);
  }
}

void Thread::block_idle(Instant woken) {
  clock_.settle();
  // A shorter wait may be for one of the client's locks.
  const bool was_parked = woken - clock_.now() >= kParked;
  clock_.spend(woken, Reason::idle);
  if (was_parked && work_owner_ != nullptr && phase_ != Phase::returned) work_owner_->found_empty(work_.start);
}

void Thread::block_in_futex(Instant woken, const Wait& wait, const WaitContext& context) {
  if (phase_ == Phase::polling) return block_idle(woken);
  if (context.waker != nullptr && context.waker->is_handler_ &&
      woken - wait.blocked >= (wait.timed ? kParkedWithTimeout : kParked)) {
    was_given_work_ |= !context.waker->work_.records.empty() || context.waker->held_records_until_ >= woken;
  }

  if (const auto call = call_made_by(context)) {
    time_call(*call, woken - clock_.deferred_since().value_or(wait.blocked));
    clock_.settle(call);
    clock_.spend(woken, *call, 1);
  } else if (wait.timed && !wait.waker && !wait.in_progress) {
    // It ran out. That was a sleep, unless the thread waits here again and another thread then ends the wait.
    deferred_.futex = wait.futex;
    clock_.defer(woken, Reason::sleep);
  } else if (is_empty_handed()) {
    block_idle(woken);
  } else if (wait.waker || (wait.in_progress && !wait.timed)) {
    const Reason lock = lock_held_by(context.waker, woken);
    clock_.settle(lock);
    clock_.spend(woken, lock, 1);
  } else {
    clock_.spend(woken, Reason::unknown);
  }
}

void Thread::block_in_multiplexer(Instant woken, const Wait& wait, const WaitContext& context) {
  if (phase_ == Phase::polling) return block_idle(woken);
  const Instant begin = clock_.now();
  if (const auto awaited = calls_.awaited(); !awaited.empty()) {
    // Calls that overlap share the wall time.
    for (std::int64_t shared = 0; const Reason call : awaited) {
      clock_.spend(begin + (woken - begin) * ++shared / std::ssize(awaited), call);
    }
  } else if (const auto call = call_made_by(context)) {
    time_call(*call, woken - wait.blocked);
    clock_.spend(woken, *call, 1);
  } else if (is_empty_handed()) {
    block_idle(woken);
  } else if (wait.waker) {
    clock_.spend(woken, lock_held_by(context.waker, woken), 1);
  } else {
    // If more of a reply is read next, that is what the thread was waiting for.
    const bool ran_out = wait.timeout > Duration::zero() && woken - wait.blocked >= wait.timeout * 99 / 100;
    deferred_.futex = 0;
    clock_.defer(woken, ran_out ? Reason::sleep : Reason::unknown);
  }
}

// librdkafka commits through two threads: a broker's thread reads the reply, and wakes the one that wakes the caller.
// Another handler's calls are for its own work, so to wait for that handler is to wait for a lock.
std::optional<Reason> Thread::call_made_by(const WaitContext& context) const {
  const Instant waiting_since = clock_.deferred_since().value_or(clock_.now());
  for (const Thread* helper : {context.waker, context.waker_of_waker}) {
    if (helper == nullptr || helper->is_handler_) break;
    // One that has been busy since before this work is making room in a queue, and its calls are for other records.
    if (helper->was_given_work_ && helper->free_at_ < work_.start) break;
    const auto& exchange = helper->calls_.last_exchange();
    if (exchange && exchange->sent >= work_.start && exchange->answered >= waiting_since) return exchange->reason;
  }
  return std::nullopt;
}

Reason Thread::lock_held_by(const Thread* holder, Instant woken) const {
  if (holder == nullptr) return reasons_.find(Cause::lock);
  const Instant begin = clock_.deferred_since().value_or(clock_.now());
  Tally doing = holder->recent_.between(begin, woken);
  // The holder was running when it ended the wait, and has not yet been charged for that.
  doing.add(Reason::cpu, std::max(woken - std::max(begin, holder->clock_.now()), Duration::zero()));
  const auto weight = [&](const auto& entry) {
    const Cause cause = reasons_.cause_of(entry.first);
    return cause == Cause::lock || cause == Cause::unknown ? Span{-1} : entry.second.time;
  };
  return reasons_.find(Cause::lock, reasons_.describe(std::ranges::max_element(doing.amounts(), {}, weight)->first));
}

}  // namespace whylag::ledger
