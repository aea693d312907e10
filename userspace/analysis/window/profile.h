#pragma once

#include "analysis/bounds.h"

namespace whylag::analysis {

// A consumer's stacks, on and off the CPU. Stacks that there is no room for become one, and their functions are still
// counted.
class Profile {
 public:
  void add(Cause cause, const Stack& stack);
  void add(const ConsumerReport& report, std::size_t most_stacks = kMostStacks);
  // Its function is not counted.
  void add_stack(const SampledStack& sampled, std::size_t most = kMostStacks);
  void complete(ConsumerReport& report) const;

 private:
  std::map<std::pair<Cause, Stack>, std::uint64_t> stacks_;
  std::map<std::pair<Cause, std::string>, std::uint64_t> functions_;
};

}  // namespace whylag::analysis
