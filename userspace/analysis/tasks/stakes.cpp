#include "analysis/tasks/stakes.h"

namespace whylag::analysis {
namespace {

// It is known to wait for work somewhere else than on this futex. Only a thread that is a task keeps to one futex.
bool is_away_from_its_queue(const Occupation& what, const ThreadLinks& thread, const Context& context) {
  const bool idles_untimed = !thread.idles_with_timeout.is_majority() && thread.idles_with_timeout.weight() > 2;
  const bool is_elsewhere =
      (what.is_timed && idles_untimed) || (context.threads_are_tasks && !what.is_on(thread.idle_futex));
  return thread.drives_client() || (thread.idle_futex != 0 && is_elsewhere);
}

Stake stake_on_futex(const ThreadSpan& span, const ThreadLinks& thread, const ThreadLinks* waker,
                     const Context& context) {
  const Occupation& what = span.what;
  const bool awaits_producer = what.reason.cause == Cause::call && context.reasons.name(what.reason).kind == kProduce;
  if ((thread.polls() && awaits_producer) || (what.is_stated && thread.is_worker() && what.reason.cause == Cause::lock))
    return Stake::working;
  if (thread.ends_with_its_record()) return Stake::working;
  // With no queue known to tell its other waits from, only a worker's stack says that it sleeps.
  if (what.is_stated && what.reason == reason::sleep && thread.is_worker() && thread.idle_futex == 0)
    return Stake::working;
  const bool is_by_feeder = waker != nullptr && (waker->polls() || !waker->fetches.empty() || waker->took_record_at);
  // Workers take turns at an interpreter's lock in the middle of their work.
  const Duration moment = waker != nullptr && !is_by_feeder ? kReactionTime : kShortestIdle;
  if (thread.is_worker() && span.time.length() < moment) return Stake::working;
  if (is_by_feeder && !thread.drives_client() && !(thread.polls() && waker->is_application())) return Stake::none;
  if (!is_away_from_its_queue(what, thread, context)) {
    // A worker that nothing ends the wait of, or that another worker wakes, is idle.
    const bool is_explained = what.is_timed || (waker != nullptr && !waker->is_worker());
    return is_explained || thread.polls() ? Stake::possible : Stake::none;
  }
  const bool is_asleep = what.reason == reason::sleep || (what.reason == reason::unknown && what.is_timed &&
                                                          thread.is_worker() && !what.is_on(thread.idle_futex));
  const bool is_own_sleep = is_asleep && (context.threads_are_tasks || span.time.length() >= kShortestTimedPark);
  const bool is_locked_out = waker != nullptr && thread.polls() && waker->polls();
  return is_own_sleep || is_locked_out ? Stake::working : Stake::held;
}

}  // namespace

bool is_wait_in_its_work(const Occupation& what) {
  return what.is_stated && (what.reason == reason::sleep || what.reason.cause == Cause::lock);
}

Stake stake_of(const ThreadSpan& span, const ThreadLinks& thread, const ThreadLinks* waker, const Context& context) {
  const Occupation& what = span.what;
  if (what.posture == Posture::running) return Stake::working;
  // A scheduler's own threads sleep too, and a signal is waited for in a call that whylag does not know.
  const bool is_task = thread.is_application() && !context.has_goroutines;
  const bool may_be_idling = !is_task && (what.reason == reason::sleep || what.reason == reason::unknown);
  if (what.posture == Posture::blocked && !may_be_idling) return Stake::working;
  return what.posture == Posture::on_futex && is_task ? stake_on_futex(span, thread, waker, context) : Stake::none;
}

}  // namespace whylag::analysis
