#include "analysis/window/slow_works.h"

namespace whylag::analysis {

void SlowWorks::add(SlowWork work) {
  works_.push_back(std::move(work));
  const auto worth = [](const SlowWork& kept) { return std::pair{!kept.was_reported, kept.time}; };
  if (works_.size() > kMostSlowWorks) works_.erase(std::ranges::min_element(works_, {}, worth));
}

void SlowWorks::count_delayed(Tid handler, Interval waited, std::uint64_t records) {
  for (auto work = works_.rbegin(); work != works_.rend() && work->start + work->time > waited.begin; ++work)
    work->delayed_records += work->handler == handler && work->start < waited.end ? records : 0;
}

std::vector<SlowWork> SlowWorks::take(Instant now, std::vector<SlowWork> in_progress) {
  std::vector<SlowWork> taken = std::move(in_progress);
  for (SlowWork& work : taken) work.in_progress = true;
  for (SlowWork& work : std::exchange(works_, {})) {
    if (work.delayed_records > 0 || now - work.start - work.time <= kMemory)
      works_.push_back({.start = work.start, .time = work.time, .handler = work.handler, .was_reported = true});
    if (work.delayed_records > 0 || !work.was_reported) taken.push_back(std::move(work));
  }
  std::ranges::stable_sort(taken, std::greater{}, &SlowWork::time);
  return taken;
}

}  // namespace whylag::analysis
