#include "analysis/tasks/hand_off.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

// A thread that is not linked to any record counts as busy only by what no idle thread does.
bool is_busy(const ThreadSpan& span, Cause cause, const ThreadLinks* thread) {
  const bool is_linked = thread != nullptr && (thread->is_worker() || thread->took_record_at);
  if (cause == Cause::sleep) {
    const bool may_be_idling = span.what.is_parked() && (thread == nullptr || thread->idle_futex == 0 ||
                                                         thread->idles_with_timeout.is_majority());
    if (thread != nullptr && thread->took_record_at) return true;
    return is_linked ? !may_be_idling
                     : span.count > 0 && span.what.posture == Posture::blocked &&
                           span.time.end - span.time.begin < kShortestLongPoll;
  }
  return cause == Cause::call || cause == Cause::disk || cause == Cause::parse || cause == Cause::cpu ||
         cause == Cause::pipe;
}

}  // namespace

void weigh(std::span<const JournalEntry> entries, const Links& links, const Reasons& reasons, Loads& loads) {
  std::erase_if(loads, [](const auto& entry) { return !entry.second.is_in_turn; });
  for (auto& [tid, load] : loads) load = {.is_in_turn = links.threads().contains(tid)};
  for (const JournalEntry& entry : entries) {
    if (const auto* told = std::get_if<Told>(&entry.what)) {
      const Event& event = *told->event;
      const auto* taken = std::get_if<RecordTaken>(&event.what);
      if (taken == nullptr && !std::holds_alternative<PollEntered>(event.what)) continue;
      ThreadLoad& load = loads[event.tid];
      load.is_in_turn = taken != nullptr;
      if (taken != nullptr && (taken->sight == RecordTaken::Sight::returned || load.records == 0))
        load.records += taken->count;
    }
    const auto* span = std::get_if<ThreadSpan>(&entry.what);
    const Cause cause = span != nullptr ? reasons.cause_of(span->what.reason) : Cause::idle;
    if (span == nullptr || !is_busy(*span, cause, find_in(links.threads(), span->thread))) continue;
    ThreadLoad& load = loads[span->thread];
    load.busy.add(span->what.reason, span->time.end - span->time.begin);
    if (!load.is_in_turn) continue;
    load.in_turns += span->time.end - span->time.begin;
    load.waited_in_turn |= cause == Cause::call || cause == Cause::sleep;
  }
}

// A quiet spell teaches nothing, and so makes nothing fade.
void HandOff::add(const Sample& sample) {
  constexpr double kFading = 0.6;
  if (sample.records == 0 && sample.own + sample.workers < kNextToNothing) return;
  const auto records = static_cast<double>(sample.records);
  records_ = records_ * kFading + records;
  records_with_waits_ = records_with_waits_ * kFading + (sample.waited ? std::max(records, 1.0) : 0);
  length_ = length_ * kFading + sample.length;
  own_ = own_ * kFading + sample.own;
  workers_ = workers_ * kFading + sample.workers;
  strangers_ = strangers_ * kFading + sample.strangers.total();
}

bool HandOff::only_dispatches() const {
  return records_ > 0 && records_with_waits_ < records_ / 4 && own_ < Span{kNextToNothing} * records_;
}

}  // namespace whylag::analysis
