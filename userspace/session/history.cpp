#include "session/history.h"

#include <algorithm>

namespace whylag::session {
namespace {

// Two periods are merged once they span this part of their age, so a window's start is never off by more.
constexpr int kPartsOfAge = 6;
constexpr Duration kShortestHistory = std::chrono::seconds{30};

Instant end_of(const Report& period) { return period.start.monotonic + period.length; }

}  // namespace

History::Periods History::periods() const {
  const std::scoped_lock lock{mutex_};
  return periods_;
}

void History::replace(Periods periods) {
  const std::scoped_lock lock{mutex_};
  periods_.swap(periods);
}

// One merge at a time keeps up, and spreads the cost.
void History::add(Report period) {
  const Instant now = end_of(period);
  condense(period);
  Periods all = periods();
  all.push_back(std::make_shared<const Report>(std::move(period)));
  while (end_of(*all.front()) <= now - retention_) all.pop_front();

  const auto older = std::ranges::adjacent_find(all, [now](const auto& first, const auto& second) {
    return end_of(*second) - first->start.monotonic <= (now - end_of(*second)) / kPartsOfAge;
  });
  if (older != all.end()) {
    Report both = **older;
    extend(both, **std::next(older));
    condense(both);
    // Only a process's last period is asked where its partitions stand.
    for (ConsumerReport& consumer : both.consumers) {
      if (!consumer.exit) consumer.partitions = {};
    }
    *older = std::make_shared<const Report>(std::move(both));
    all.erase(std::next(older));
  }
  replace(std::move(all));
}

bool History::shed() {
  Periods all = periods();
  if (all.size() < 2 || end_of(*all.back()) - end_of(*all.front()) < kShortestHistory) return false;
  all.erase(all.begin(), all.begin() + std::max<std::ptrdiff_t>(std::ssize(all) / 4, 1));
  Report oldest = *all.front();
  oldest.probe.notes.push_back(
      {"memory_limit",
       "What came before this window was dropped to stay within --max-memory. Raise it, or lower --retention."});
  all.front() = std::make_shared<const Report>(std::move(oldest));
  replace(std::move(all));
  return true;
}

std::vector<ConsumerReport> History::exits(Interval interval) const {
  std::vector<ConsumerReport> exited;
  for (const auto& period : periods()) {
    if (end_of(*period) <= interval.begin || end_of(*period) > interval.end) continue;
    for (const ConsumerReport& each : period->consumers) {
      if (each.exit)
        exited.push_back({.pid = each.pid,
                          .executable = each.executable,
                          .group = each.group,
                          .exit = each.exit,
                          .place = each.place});
    }
  }
  return exited;
}

std::optional<Report> History::last(Duration length, Detail detail) const {
  const Periods all = periods();
  std::optional<Report> report;
  for (const auto& period : all) {
    // Periods are a little longer than their round length, so one that barely reaches in is not needed.
    if (period != all.back() && end_of(*period) <= end_of(*all.back()) - length + std::chrono::milliseconds{100})
      continue;
    if (report) {
      extend(*report, *period, detail);
    } else {
      report = *period;
    }
  }
  if (report) settle(*report);
  return report;
}

}  // namespace whylag::session
