// A thread's way through the records of one poll, where an agent marks it.
#include <algorithm>

#include "ledger/consumer.h"
#include "ledger/thread.h"

namespace whylag::ledger {

void Thread::reach(Instant time, Consumer& consumer, Record record) {
  if (phase_ != Phase::returned || work_owner_ != &consumer) return_from_poll(time, consumer);
  if (!loop_) loop_.emplace(work_.records);
  if (!loop_->is_unfinished(record)) return;
  end_turn(time);
  work_.records.push_back(std::move(record));
  is_in_turn_ = true;
}

void Thread::end_loop(Instant time) {
  if (!is_in_turn_) return;
  end_turn(time);
  loop_->fill_remainder(work_);
}

// Before a loop's first turn the work holds the whole poll, which the loop now takes over.
void Thread::end_turn(Instant time) {
  bring_work_up_to(time);
  if (std::exchange(is_in_turn_, false)) {
    for (const Work& finished : loop_->add(work_)) work_owner_->finish(finished);
    held_records_until_ = work_.end;
  }
  begin_work(work_owner_);
}

// A loop that was left early may have been a glance at the first record, before all were worked on some other way.
void Thread::leave_loop() {
  auto loop = std::exchange(loop_, std::nullopt);
  if (!std::exchange(is_in_turn_, false)) return;
  for (const Work& finished : loop->release()) work_owner_->finish(finished);
  if (auto rest = loop->unfinished(); rest.size() > 1) work_.records = std::move(rest);
}

// Waits before the first mark cannot be told from those inside a poll, unless this is known to be one.
void Thread::explain_history(bool was_in_poll) {
  if (is_handler_) return;
  clock_.settle();
  const bool was_idle = was_in_poll || last_wait_was_multiplexed_;
  std::map<Reason, Reason> replacements;
  for (const auto& [reason, amount] : recent_.totals().amounts()) {
    const Cause cause = reasons_.cause_of(reason);
    const bool may_be_broker = cause == Cause::call && was_idle && (reasons_.kind_of(reason) == "tls" || was_in_poll);
    if (cause == Cause::sleep || cause == Cause::lock || reason == Reason::unknown || may_be_broker) {
      replacements[reason] = was_idle ? Reason::idle : Reason::unknown;
    }
  }
  recent_.relabel(replacements);
}

}  // namespace whylag::ledger
