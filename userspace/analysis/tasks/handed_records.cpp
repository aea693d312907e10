#include "analysis/tasks/handed_records.h"

namespace whylag::analysis {

void HandedRecords::on_handed(const Event& at, const RecordHanded& handed) {
  bool is_alone = true;
  if (auto before = present_.extract(at.tid)) {
    Held& held = before.mapped();
    held.time.end = at.time;
    is_alone = handed.is_whole_task || held.time.length() >= kNextToNothing;
    if (held.time.length() >= context_.thresholds().slow) slow_.push_back(std::move(held));
    if (slow_.size() > kMostSlowWorks) slow_.pop_front();
  }
  if (handed.record)
    open_bounded(present_, at.tid, kMostThreads) = {
        at.tid, {at.time, Instant::max()}, *handed.record, handed.is_whole_task, is_alone};
}

void HandedRecords::name_record(Tid thread, SlowWork& work) const {
  if (work.precision != Precision::range || work.was_reported) return;
  const auto covers_it = [&](const Held& held) {
    return held.thread == thread && held.time.begin <= work.start + kReactionTime &&
           held.time.end >= work.start + work.time - kReactionTime;
  };
  const auto past = std::ranges::find_if(slow_, covers_it);
  const Held* held = past != slow_.end() ? &*past : find_in(present_, thread);
  if (held == nullptr || !covers_it(*held) || !held->is_alone) return;
  const RecordTaken& record = held->record;
  // Nothing says when a thread is done with a record that it has only read.
  const auto holds_it = [&](const OffsetRange& range) {
    return range.partition.partition == record.partition.partition && range.first <= record.offset &&
           record.offset <= range.last;
  };
  if (!held->is_whole_task && work.start - held->time.begin > kAnswerGrace &&
      std::ranges::none_of(work.ranges, holds_it))
    return;
  work.precision = Precision::record;
  work.records = 1;
  work.ranges = {{record.partition, record.offset, record.offset}};
  work.trace_ids.assign(record.trace_id.empty() ? 0 : 1, record.trace_id);
  work.span_ids.assign(work.trace_ids.size(), record.span_id);
}

}  // namespace whylag::analysis
