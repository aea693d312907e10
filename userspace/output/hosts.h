#pragma once

#include "whylag/report.h"

namespace whylag::output {

// A cause of the handlers' time. The calls to all the addresses of one name are together.
struct HostTime {
  struct Operation {
    std::string name;
    OperationTotals totals;
  };

  CauseTime cause;
  std::vector<Operation> operations;  // largest first. None unless one has a name
  std::map<std::string, std::uint64_t> errors;
};

// Largest first, without those that took next to no time and had no error.
std::vector<HostTime> by_host(const ConsumerReport& consumer);

}  // namespace whylag::output
