#include "analysis/window/profile.h"

namespace whylag::analysis {

void Profile::add_stack(const SampledStack& sampled, std::size_t most) {
  const bool has_room = stacks_.size() < most || stacks_.contains({sampled.cause, sampled.stack});
  stacks_[{sampled.cause, has_room ? sampled.stack : Stack{{Stack::kOthers}, true}}] += sampled.samples;
}

void Profile::add(Cause cause, const Stack& stack) {
  if (stack.frames.empty()) return;
  add_stack({cause, stack, 1}, kMostStacks);
  ++functions_[{cause, stack.frames.front()}];
}

void Profile::add(const ConsumerReport& report, std::size_t most_stacks) {
  for (const SampledStack& each : report.stacks) add_stack(each, most_stacks);
  for (const SampledFunction& each : report.functions) functions_[{each.cause, each.name}] += each.samples;
}

void Profile::complete(ConsumerReport& report) const {
  report.stacks.clear();
  report.functions.clear();
  double all = 0;
  for (const auto& [key, samples] : stacks_) {
    report.stacks.push_back({key.first, key.second, samples});
    all += static_cast<double>(samples);
  }
  for (const auto& [key, samples] : functions_)
    report.functions.push_back({key.first, key.second, samples, static_cast<double>(samples) / all});
  std::ranges::stable_sort(report.stacks, std::greater{}, &SampledStack::samples);
  std::ranges::stable_sort(report.functions, std::greater{}, &SampledFunction::samples);
  report.functions.resize(std::min(report.functions.size(), kMostFunctions));
}

}  // namespace whylag::analysis
