#include "analysis/tasks/turns.h"

namespace whylag::analysis {

// Python frees the message before poll() returns, so only the next poll marks a record's end.
void Turns::on(Instant time, const Event& hook) {
  using Sight = RecordTaken::Sight;
  if (holds<PollEntered>(hook.what)) return end(time, Phase::polling);
  if (holds<PollReturned>(hook.what)) return end(time, Phase::returned);
  if (holds<LoopEnded>(hook.what) && is_in_loop_) {
    end_record(time);
    loop_->withheld.clear();
    work_.looped_over = loop_->finished;
    return take_unfinished();
  }
  const auto* taken = std::get_if<RecordTaken>(&hook.what);
  if (taken == nullptr || (taken->sight == Sight::freed && phase_ != Phase::unseen)) return;
  if (taken->sight != Sight::freed && phase_ != Phase::returned) end(time, Phase::returned);
  if (taken->sight == Sight::reached) return reach(time, record_of(*taken));
  if (work_.records.size() < kMostRecordsInHand && !is_in_loop_) work_.records.push_back(record_of(*taken));
}

void Turns::end(Instant time, Phase next) {
  work_.end = std::max(time, work_.start);
  leave_loop();
  if (holds_records()) listener_.finished(work_);
  begin(time);
  phase_ = next;
}

Work Turns::abandon(Instant time) {
  work_.end = work_.start;
  leave_loop();
  Work left = work_;
  begin(time);
  work_.began_before_window = true;
  phase_ = Phase::unseen;
  return left;
}

void Turns::begin(Instant time) {
  work_.start = work_.end = std::max(time, work_.start);
  work_.began_before_window = false;
  work_.records.clear();
  work_.looped_over.reset();
}

void Turns::reach(Instant time, Record record) {
  if (!loop_) {
    loop_ = Loop{!work_.records.empty()};
    for (const Record& each : work_.records) loop_->unfinished.try_emplace({each.partition, each.offset}, each);
  }
  // An earlier loop may have finished it.
  if (loop_->is_poll_known && !loop_->unfinished.contains({record.partition, record.offset})) return;
  end_record(time);
  loop_->unfinished.try_emplace({record.partition, record.offset}, record);
  work_.records.push_back(std::move(record));
  is_in_loop_ = true;
}

// Before a loop's first record the work holds the whole poll, which the loop now takes over.
void Turns::end_record(Instant time) {
  work_.end = std::max(time, work_.start);
  if (std::exchange(is_in_loop_, false)) {
    loop_->withheld.push_back(work_);
    if (listener_.is_real_work({work_.start, work_.end}) || loop_->withheld.size() >= kMostSingleRecords)
      release_withheld();
  }
  begin(time);
}

void Turns::release_withheld() {
  for (Work& work : std::exchange(loop_->withheld, {})) {
    const Record& record = work.records.front();
    loop_->unfinished.erase({record.partition, record.offset});
    if (loop_->finished.size() < kMostSingleRecords) loop_->finished.push_back(record);
    listener_.finished(std::move(work));
  }
}

void Turns::take_unfinished() {
  work_.records.clear();
  for (const auto& [key, record] : loop_->unfinished) work_.records.push_back(record);
}

// A loop that was left early may have been a glance at the first record, before all were worked on some other way.
void Turns::leave_loop() {
  if (std::exchange(is_in_loop_, false)) {
    release_withheld();
    if (loop_->unfinished.size() > 1) take_unfinished();
  }
  loop_.reset();
}

}  // namespace whylag::analysis
