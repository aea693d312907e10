#include "ledger/slow_works.h"

#include <algorithm>
#include <set>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostTraceIds = 1000;
constexpr Duration kStillDelaying = std::chrono::seconds{30};

}  // namespace

SlowWork describe_work(const Work& work, const Reasons& reasons) {
  SlowWork slow;
  slow.records = count_of(work.records);
  slow.precision = slow.records == 1 ? Precision::record : Precision::batch;
  slow.handler = work.handler;
  slow.start = work.start;
  slow.time = work.end - work.start;
  slow.began_before_window = work.began_before_window;
  slow.causes = reasons.list(work.causes);
  std::set<std::string_view> listed;
  for (const Record& record : work.records) {
    auto range = std::ranges::find(slow.ranges, record.partition, &OffsetRange::partition);
    if (range == slow.ranges.end()) range = slow.ranges.insert(range, {record.partition, record.offset, record.offset});
    range->first = std::min(range->first, record.offset);
    range->last = std::max(range->last, record.offset + record.count - 1);
    if (!record.trace_id.empty() && listed.size() < kMostTraceIds && listed.insert(record.trace_id).second) {
      slow.trace_ids.push_back(record.trace_id);
      slow.span_ids.push_back(record.span_id);
    }
  }
  return slow;
}

void SlowWorks::add(Tid handler, SlowWork work) {
  works_.push_back({handler, std::move(work)});
  if (works_.size() > kMostKept) {
    works_.erase(std::ranges::min_element(works_, {}, [](const Kept& kept) {
      return std::pair{!kept.work.was_reported, kept.work.time};
    }));
  }
}

void SlowWorks::count_delayed(Tid handler, Instant since, std::uint64_t records) {
  for (auto kept = works_.rbegin(); kept != works_.rend(); ++kept) {
    SlowWork& work = kept->work;
    if (work.start + work.time <= since) break;
    if (kept->handler == handler) work.delayed_records += records;
  }
}

void SlowWorks::restart(Instant now) {
  std::erase_if(works_, [now](const Kept& kept) {
    return kept.work.in_progress ||
           (kept.work.delayed_records == 0 && now - kept.work.start - kept.work.time > kStillDelaying);
  });
  for (Kept& kept : works_)
    kept.work = {.start = kept.work.start, .time = kept.work.time, .handler = kept.work.handler, .was_reported = true};
}

std::vector<SlowWork> SlowWorks::list(std::vector<SlowWork> in_progress) const {
  std::vector<SlowWork> works = std::move(in_progress);
  for (const Kept& kept : works_) {
    if (!kept.work.was_reported || kept.work.delayed_records > 0) works.push_back(kept.work);
  }
  std::ranges::stable_sort(works, std::greater{}, &SlowWork::time);
  return works;
}

}  // namespace whylag::ledger
