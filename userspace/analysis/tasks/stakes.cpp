#include "analysis/tasks/stakes.h"

namespace whylag::analysis {
namespace {

// Whether the thread waits for work somewhere else than on this futex. Nothing if that cannot be told.
std::optional<bool> is_away_from_its_queue(const Occupation& what, const ThreadLinks& thread, const Context& context) {
  if (thread.drives_client()) return true;
  if (thread.idle_futex == 0) return std::nullopt;
  if (!thread.idles_with_timeout.is_majority() && what.is_timed && thread.idles_with_timeout.weight() > 2) return true;
  // Elsewhere each wait may have a futex of its own.
  if (!context.threads_are_tasks) return std::nullopt;
  return what.is_on(thread.idle_futex) ? std::nullopt : std::optional{true};
}

Stake stake_on_futex(const ThreadSpan& span, const ThreadLinks& thread, const ThreadLinks* waker,
                     const Context& context) {
  const Occupation& what = span.what;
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
  const bool is_own_sleep =
      what.reason == reason::sleep && (context.threads_are_tasks || span.time.length() >= kShortestTimedPark);
  const bool is_locked_out = waker != nullptr && thread.polls() && waker->polls();
  return is_own_sleep || is_locked_out ? Stake::working : Stake::held;
}

}  // namespace

Stake stake_of(const ThreadSpan& span, const ThreadLinks& thread, const ThreadLinks* waker, const Context& context) {
  const Occupation& what = span.what;
  switch (what.posture) {
    case Posture::running: return Stake::working;
    // A scheduler's own threads sleep too, and a signal is waited for in a call that whylag does not know.
    case Posture::blocked: {
      const bool may_be_idling = what.reason == reason::sleep || what.reason == reason::unknown;
      return may_be_idling && (context.has_goroutines || !thread.is_application()) ? Stake::none : Stake::working;
    }
    case Posture::on_futex:
      return context.has_goroutines || !thread.is_application() ? Stake::none
                                                                : stake_on_futex(span, thread, waker, context);
    case Posture::on_socket:
    case Posture::multiplexing:
    case Posture::awaiting_records: break;
  }
  return Stake::none;
}

}  // namespace whylag::analysis
