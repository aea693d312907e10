#include "analysis/tasks/hand_off.h"

namespace whylag::analysis {
namespace {

// A thread that is not linked to any record counts as busy only by what no idle thread does.
bool is_busy(const ThreadSpan& span, const ThreadLinks& thread) {
  constexpr std::array kWork{Cause::call, Cause::disk, Cause::parse, Cause::cpu, Cause::pipe};
  if (thread.ends_with_its_record()) return true;
  if (span.what.reason.cause != Cause::sleep) return std::ranges::count(kWork, span.what.reason.cause) > 0;
  if (thread.took_record_at) return true;
  if (thread.is_worker())
    return !span.what.is_parked() || (thread.idle_futex != 0 && !thread.idles_with_timeout.is_majority());
  return span.count > 0 && span.what.posture == Posture::blocked && span.time.length() < kShortestLongPoll;
}

}  // namespace

void HandOff::follow_turns(const Event& event, const Parts& threads, Load& load) {
  if (holds<PollEntered>(event.what)) in_turn_.erase(event.tid);
  const auto* taken = std::get_if<RecordTaken>(&event.what);
  if (taken == nullptr || !threads.contains(event.tid) || threads.at(event.tid).first != Part::taker) return;
  const double count = taken->sight == RecordTaken::Sight::returned || load.records == 0 ? taken->count : 0;
  in_turn_[event.tid] += count;
  load.records += count;
}

void HandOff::add(std::span<const JournalEntry> entries, Duration length, const Parts& threads, bool are_calls_owed,
                  const Context& context) {
  Load now{.length = length};
  bool has_waited = false;
  work_of_strangers_ = {};
  std::erase_if(in_turn_, [&](const auto& entry) { return !threads.contains(entry.first); });
  for (const JournalEntry& entry : entries) {
    if (const auto* told = std::get_if<Told>(&entry.what)) follow_turns(*told->event, threads, now);
    const auto* span = std::get_if<ThreadSpan>(&entry.what);
    const auto* thread = span != nullptr ? find_in(threads, span->thread) : nullptr;
    if (thread == nullptr || !is_busy(*span, *thread->second)) continue;
    const auto [reason, time] = std::pair{span->what.reason, span->time.length()};
    const bool is_wait =
        (reason.cause == Cause::call && !context.may_be_tls_broker(reason)) || reason.cause == Cause::sleep;
    // A selector waits for whoever has asked it, and that thread's own wait says the same.
    if (thread->first == Part::worker && span->what.posture == Posture::multiplexing && context.threads_are_tasks)
      continue;
    if (thread->first == Part::worker) now.workers += time;
    if (thread->first == Part::worker && is_wait && span->what.posture != Posture::multiplexing)
      now.workers_waits += time;
    if (thread->first == Part::stranger && reason.cause != Cause::call) work_of_strangers_.add(reason, time);
    if (thread->first != Part::taker || !in_turn_.contains(span->thread)) continue;
    now.own += time;
    has_waited |= is_wait;
    if (is_wait) now.records_with_waits += std::exchange(in_turn_.at(span->thread), 0);
  }
  learn(now, has_waited, are_calls_owed);
}

void HandOff::learn(const Load& now, bool has_waited, bool are_calls_owed) {
  // A quiet spell teaches nothing, and so makes nothing fade. Nor do workers that owe calls and do nothing.
  constexpr double kFading = 0.6;
  if (now.records == 0 && now.own + now.workers < kNextToNothing) return;
  if (are_calls_owed && !has_waited && now.workers + now.own < Span{kNextToNothing} * now.records) return;
  load_ = {load_.records * kFading + now.records,
           load_.records_with_waits * kFading + (has_waited ? std::max(now.records_with_waits, 1.0) : 0),
           load_.length * kFading + now.length,
           load_.own * kFading + now.own,
           load_.workers * kFading + now.workers,
           load_.strangers * kFading + work_of_strangers_.total(),
           load_.workers_waits * kFading + now.workers_waits};
}

}  // namespace whylag::analysis
