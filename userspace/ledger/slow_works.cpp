#include "ledger/slow_works.h"

#include <algorithm>
#include <set>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostTraceIds = 1000;

}  // namespace

SlowWork describe_work(const Work& work, const Reasons& reasons) {
  SlowWork slow;
  slow.precision = work.records.size() == 1 ? Precision::record : Precision::batch;
  slow.records = work.records.size();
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
    range->last = std::max(range->last, record.offset);
    if (!record.trace_id.empty() && listed.size() < kMostTraceIds && listed.insert(record.trace_id).second) {
      slow.trace_ids.push_back(record.trace_id);
    }
  }
  return slow;
}

void SlowWorks::add(Tid handler, SlowWork work) {
  works_.emplace_back(handler, std::move(work));
  if (works_.size() > kMostKept) {
    works_.erase(std::ranges::min_element(works_, {}, [](const auto& entry) { return entry.second.time; }));
  }
}

void SlowWorks::count_delayed(Tid handler, Instant since) {
  for (auto entry = works_.rbegin(); entry != works_.rend(); ++entry) {
    SlowWork& work = entry->second;
    if (work.start + work.time <= since) break;
    if (entry->first == handler) ++work.delayed_records;
  }
}

std::vector<SlowWork> SlowWorks::list(std::vector<SlowWork> in_progress) const {
  std::vector<SlowWork> works = std::move(in_progress);
  for (const auto& [handler, work] : works_) works.push_back(work);
  std::ranges::stable_sort(works, std::greater{}, &SlowWork::time);
  return works;
}

}  // namespace whylag::ledger
