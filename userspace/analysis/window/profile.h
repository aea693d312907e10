#pragma once

#include "analysis/bounds.h"

namespace whylag::analysis {

inline Stack other_stacks() { return {{Stack::kOthers}, true}; }

// A consumer's CPU samples.
class Profile {
 public:
  void add(Cause cause, const Stack& stack, std::uint64_t samples = 1);
  void complete(ConsumerReport& report) const;

 private:
  std::map<std::pair<Cause, Stack>, std::uint64_t> samples_;
};

}  // namespace whylag::analysis
