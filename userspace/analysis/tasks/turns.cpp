#include "analysis/tasks/turns.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostRecordsInHand = 1 << 20;

}  // namespace

Turns::Turns(Tid handler, Instant start, Phase phase, Listener listener)
    : listener_(std::move(listener)),
      phase_(phase),
      work_{.handler = handler, .start = start, .began_before_window = true} {}

// Python frees the message before poll() returns, so only the next poll marks a record's end.
void Turns::on(Instant time, const Event& hook) {
  using Sight = RecordTaken::Sight;
  if (std::holds_alternative<PollEntered>(hook.what)) return end(time, Phase::polling);
  if (std::holds_alternative<PollReturned>(hook.what)) return end(time, Phase::returned);
  if (std::holds_alternative<LoopEnded>(hook.what) && is_in_loop_) {
    end_record(time);
    return loop_->fill_remainder(work_);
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
  if (!loop_) loop_.emplace(work_.records);
  if (!loop_->is_unfinished(record)) return;
  end_record(time);
  work_.records.push_back(std::move(record));
  is_in_loop_ = true;
}

// Before a loop's first record the work holds the whole poll, which the loop now takes over.
void Turns::end_record(Instant time) {
  work_.end = std::max(time, work_.start);
  if (std::exchange(is_in_loop_, false)) {
    for (Work& finished : loop_->add(work_, listener_.is_real_work({work_.start, work_.end})))
      listener_.finished(std::move(finished));
  }
  begin(time);
}

// A loop that was left early may have been a glance at the first record, before all were worked on some other way.
void Turns::leave_loop() {
  auto loop = std::exchange(loop_, std::nullopt);
  if (!std::exchange(is_in_loop_, false)) return;
  for (Work& finished : loop->release()) listener_.finished(std::move(finished));
  if (auto rest = loop->unfinished(); rest.size() > 1) work_.records = std::move(rest);
}

}  // namespace whylag::analysis
