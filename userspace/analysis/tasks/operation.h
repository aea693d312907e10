#pragma once

#include "analysis/journal.h"

namespace whylag::analysis {

// One thing that a worker did on the way through its records.
struct Operation {
  enum class Kind : std::uint8_t { call, wait, computing };

  Kind kind = Kind::call;
  Interval time;
};

// A call; a thread's long run; or, as kPool, a time in which the consumer is held up by nothing that can be seen.
using OperationId = std::variant<CallId, Tid>;

}  // namespace whylag::analysis
