#include "analysis/tasks/finish_times.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

// Where there is a call for each record, the moments between calls are no record's whole work.
std::vector<Operation> without_moments(std::span<const Operation> all, std::uint64_t records) {
  std::vector<Operation> operations{all.begin(), all.end()};
  if (std::cmp_greater_equal(std::ranges::count(all, Operation::Kind::call, &Operation::kind), records))
    std::erase_if(operations, [](const Operation& each) {
      return each.kind != Operation::Kind::call && each.time.length() < kLongestRequest;
    });
  return operations;
}

}  // namespace

std::vector<Work> estimate_finish_times(std::vector<Record> records, std::span<const Operation> all, Instant by,
                                        std::optional<Duration> usual_computing) {
  const std::vector<Operation> operations = without_moments(all, count_of(records));
  // Computing that takes over three times the usual was one record's, and the rest waited behind it.
  constexpr double kUnusual = 3;
  const std::size_t count = records.size();
  const std::size_t steps = operations.size();
  // With a call or more for each record, and no other wait, the estimate is as good as a bound.
  const bool is_sure = steps >= count_of(records) && std::ranges::all_of(operations, [](const Operation& each) {
                         return each.kind == Operation::Kind::call;
                       });
  std::vector<Work> works;
  Instant previous_end;
  for (std::size_t i = 0; i < count; ++i) {
    const Instant arrived = records[i].arrived_by(by);
    const double share = static_cast<double>(i + 1) / static_cast<double>(count);
    Instant end = steps == 0 ? Interval{arrived, by}.part_way(share) : by;
    if (steps > 0 && i + 1 < count) {
      const std::size_t own = ((i + 1) * steps - 1) / count;
      auto possible =
          std::ranges::upper_bound(operations, arrived, {}, [](const Operation& each) { return each.time.end; });
      // A call that was under way when the record came is not for it.
      const auto is_after_it = [&](const Operation& each) {
        return each.kind != Operation::Kind::call || each.time.begin >= arrived;
      };
      if (const auto own_call = std::find_if(possible, operations.end(), is_after_it); own_call != operations.end())
        possible = own_call;
      const std::size_t last = std::max(own, static_cast<std::size_t>(possible - operations.begin()));
      if (last < steps) end = operations[last].time.end;
      if (last == own && operations[own].kind == Operation::Kind::computing) {
        const double done = share * static_cast<double>(steps) - static_cast<double>(own);
        const double records_left = (1 - done) * static_cast<double>(count) / static_cast<double>(steps);
        const Instant evenly = operations[own].time.part_way(done);
        const auto left = std::chrono::round<Duration>(usual_computing.value_or(0s) * kUnusual * records_left);
        end = usual_computing ? std::max(evenly, end - left) : evenly;
      }
    }
    end = std::clamp(end, arrived, by);
    works.push_back({kPool, std::clamp(previous_end, arrived, end), end, {std::move(records[i])}, is_sure ? end : by});
    works.back().earliest_end = count == 1 && by - arrived < kLongestRequest ? end : arrived;
    previous_end = end;
  }
  return works;
}

}  // namespace whylag::analysis
