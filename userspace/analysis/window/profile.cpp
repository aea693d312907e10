#include "analysis/window/profile.h"

namespace whylag::analysis {

void Profile::add(Cause cause, const Stack& stack, std::uint64_t samples) {
  if (stack.frames.empty()) return;
  const bool has_room = samples_.size() < kMostStacks || samples_.contains({cause, stack});
  samples_[{cause, has_room ? stack : other_stacks()}] += samples;
}

void Profile::complete(ConsumerReport& report) const {
  std::map<std::pair<Cause, std::string>, std::uint64_t> innermost;
  std::uint64_t all = 0;
  for (const auto& [key, samples] : samples_) {
    report.stacks.push_back({key.first, key.second, samples});
    innermost[{key.first, key.second.frames.front()}] += samples;
    all += samples;
  }
  for (const auto& [key, samples] : innermost) {
    report.functions.push_back(
        {key.first, key.second, samples, static_cast<double>(samples) / static_cast<double>(all)});
  }
  std::ranges::stable_sort(report.stacks, std::greater{}, &SampledStack::samples);
  std::ranges::stable_sort(report.functions, std::greater{}, &SampledFunction::samples);
  report.functions.resize(std::min(report.functions.size(), kMostFunctions));
}

}  // namespace whylag::analysis
