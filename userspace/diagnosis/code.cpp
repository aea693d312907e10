#include "diagnosis/code.h"

namespace whylag::diagnosis {

std::optional<Code> code_behind(const CauseTime& cause, const ConsumerReport& consumer) {
  std::map<std::optional<Code>, Duration> lines;
  for (const SampledStack& each : consumer.stacks) {
    if (each.cause == cause.cause && cause.cause != Cause::call)
      lines[each.stack.code] += CpuSample::kEvery * each.samples;
  }
  for (const SlowWork& work : consumer.slow_work) {
    if (cause.cause == Cause::call && !work.causes.empty() && work.causes.front().target == cause.target)
      lines[work.stack ? work.stack->code : std::nullopt] += work.causes.front().time;
  }
  // Short waits have no stacks, and may have been elsewhere.
  Duration all = total_of(consumer.handler_time, [&](const CauseTime& each) {
    return each.cause == cause.cause &&
           (each.cause == Cause::call ? each.target == cause.target : !SampledStack{each.cause}.is_on_cpu());
  });
  Duration shown{};
  for (const auto& [code, time] : lines) shown += time;
  all = std::max(all, shown);
  const auto most = std::ranges::find_if(lines, [all](const auto& line) { return 2 * line.second > all; });
  return most == lines.end() ? std::nullopt : most->first;
}

}  // namespace whylag::diagnosis
