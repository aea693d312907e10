#pragma once

#include <map>

#include "whylag/report.h"

namespace whylag::ledger {

// A consumer's CPU samples.
class Profile {
 public:
  void add(Cause cause, const Stack& stack);
  void complete(ConsumerReport& report) const;

 private:
  std::map<std::pair<Cause, Stack>, std::uint64_t> samples_;
};

}  // namespace whylag::ledger
