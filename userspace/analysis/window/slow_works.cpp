#include "analysis/window/slow_works.h"

#include <algorithm>
#include <set>

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostTraceIds = 1000;

}  // namespace

SlowWork describe_work(const Work& work) {
  SlowWork slow;
  slow.records = count_of(work.records);
  slow.precision = slow.records == 1 ? Precision::record : Precision::batch;
  slow.handler = work.handler;
  slow.start = work.start;
  slow.time = work.end - work.start;
  slow.began_before_window = work.began_before_window;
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

void SlowWorks::add(SlowWork work) {
  works_.push_back(std::move(work));
  if (works_.size() > kMostKept) {
    works_.erase(std::ranges::min_element(works_, {}, [](const SlowWork& kept) {
      return std::pair{!kept.was_reported, kept.time};
    }));
  }
}

void SlowWorks::count_delayed(Tid handler, Instant since, std::uint64_t records) {
  for (auto work = works_.rbegin(); work != works_.rend() && work->start + work->time > since; ++work) {
    if (work->handler == handler) work->delayed_records += records;
  }
}

void SlowWorks::restart(Instant now) {
  std::erase_if(works_, [now](const SlowWork& work) {
    return work.delayed_records == 0 && now - work.start - work.time > kMemory;
  });
  for (SlowWork& work : works_)
    work = {.start = work.start, .time = work.time, .handler = work.handler, .was_reported = true};
}

std::vector<SlowWork> SlowWorks::list(std::vector<SlowWork> in_progress) const {
  std::vector<SlowWork> works = std::move(in_progress);
  std::ranges::copy_if(works_, std::back_inserter(works),
                       [](const SlowWork& work) { return !work.was_reported || work.delayed_records > 0; });
  std::ranges::stable_sort(works, std::greater{}, &SlowWork::time);
  return works;
}

}  // namespace whylag::analysis
