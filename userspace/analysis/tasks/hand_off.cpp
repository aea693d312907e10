#include "analysis/tasks/hand_off.h"

namespace whylag::analysis {
namespace {

// A thread that is not linked to any record counts as busy only by what no idle thread does.
bool is_busy(const ThreadSpan& span, const ThreadLinks& thread) {
  constexpr std::array kWork{Cause::call, Cause::disk, Cause::parse, Cause::cpu, Cause::pipe};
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
  in_turn_.insert(event.tid);
  if (taken->sight == RecordTaken::Sight::returned || load.records == 0) load.records += taken->count;
}

void HandOff::add(std::span<const JournalEntry> entries, Duration length, const Parts& threads, bool are_calls_owed) {
  Load now{.length = length};
  bool has_waited = false;
  work_of_strangers_ = {};
  std::erase_if(in_turn_, [&](Tid thread) { return !threads.contains(thread); });
  for (const JournalEntry& entry : entries) {
    if (const auto* told = std::get_if<Told>(&entry.what)) follow_turns(*told->event, threads, now);
    const auto* span = std::get_if<ThreadSpan>(&entry.what);
    const auto* thread = span != nullptr ? find_in(threads, span->thread) : nullptr;
    if (thread == nullptr || !is_busy(*span, *thread->second)) continue;
    const auto [reason, time] = std::pair{span->what.reason, span->time.length()};
    if (thread->first == Part::worker) now.workers += time;
    if (thread->first == Part::stranger && reason.cause != Cause::call) work_of_strangers_.add(reason, time);
    if (thread->first != Part::taker || !in_turn_.contains(span->thread)) continue;
    now.own += time;
    has_waited |= reason.cause == Cause::call || reason.cause == Cause::sleep;
  }
  // A quiet spell teaches nothing, and so makes nothing fade. Nor do workers that owe calls and do nothing.
  constexpr double kFading = 0.6;
  if (now.records == 0 && now.own + now.workers < kNextToNothing) return;
  if (are_calls_owed && !has_waited && now.workers + now.own < Span{kNextToNothing} * now.records) return;
  load_ = {load_.records * kFading + now.records,
           load_.records_with_waits * kFading + (has_waited ? std::max(now.records, 1.0) : 0),
           load_.length * kFading + now.length,
           load_.own * kFading + now.own,
           load_.workers * kFading + now.workers,
           load_.strangers * kFading + work_of_strangers_.total()};
}

}  // namespace whylag::analysis
