#include "compare/comparison.h"

#include <algorithm>
#include <cmath>

namespace whylag::compare {
namespace {

std::vector<Change> per_record(const Group& before, const Group& after, Figures Group::*figures) {
  std::map<std::string, Change> by_cause;
  for (const auto& [cause, sum] : before.*figures) by_cause[cause].before = sum / before.records;
  for (const auto& [cause, sum] : after.*figures) by_cause[cause].after = sum / after.records;
  by_cause.erase("idle");
  std::vector<Change> changes;
  changes.reserve(by_cause.size());
  for (const auto& [cause, change] : by_cause) changes.push_back({cause, change.before, change.after});
  std::ranges::stable_sort(changes, std::greater{},
                           [](const Change& each) { return std::abs(each.after - each.before); });
  return changes;
}

void measure(GroupChange& change, const std::optional<Tolerance>& tolerance) {
  const Group& before = *change.before;
  const Group& after = *change.after;
  const auto judge = [&](Change each) {
    const double growth = each.after - each.before;
    each.is_regression = tolerance && growth > tolerance->share * each.before && growth > to_seconds(tolerance->time);
    change.is_regression |= each.is_regression;
    return each;
  };
  for (const char* name : {"p50", "p95", "p99"})
    change.percentiles.push_back(judge({name, before.percentiles.at(name), after.percentiles.at(name)}));
  change.percentiles.push_back({"max", before.percentiles.at("max"), after.percentiles.at("max")});
  change.latency = per_record(before, after, &Group::latency);
  change.work = per_record(before, after, &Group::handler_time);
  Change all{"all"};
  for (const Change& each : change.work) {
    all.before += each.before;
    all.after += each.after;
  }
  change.work.insert(change.work.begin(), judge(all));
}

bool has_stopped(const Group& group) { return group.states.contains("stuck") || group.states.contains("crashing"); }

}  // namespace

std::vector<GroupChange> compare(const Groups& before, const Groups& after, const std::optional<Tolerance>& tolerance) {
  std::map<std::string, GroupChange> by_name;
  for (const auto& [name, group] : before) by_name[name].before = group;
  for (const auto& [name, group] : after) by_name[name].after = group;
  std::vector<GroupChange> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    const bool was_measured = change.before && change.before->records > 0;
    const bool is_measured = change.after && change.after->records > 0;
    if (was_measured && is_measured) measure(change, tolerance);
    // What can no longer be measured must not pass for no worse.
    const bool has_now_stopped =
        change.after && has_stopped(*change.after) && !(change.before && has_stopped(*change.before));
    change.is_regression |= tolerance && ((was_measured && !is_measured) || has_now_stopped);
    changes.push_back(std::move(change));
  }
  std::ranges::stable_partition(changes, &GroupChange::is_regression);
  return changes;
}

}  // namespace whylag::compare
