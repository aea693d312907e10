#pragma once

#include <vector>

#include "ledger/reasons.h"
#include "whylag/observations.h"

namespace whylag::ledger {

struct Record {
  TopicPartition partition;
  Offset offset = 0;
  std::optional<WallTime> timestamp;
  TraceId trace_id;
};

// All that a handler does from one poll's return to the next poll.
struct Work {
  Tid handler{};
  Instant start;
  Instant end;
  bool began_before_window = false;
  std::vector<Record> records;
  Tally causes;
};

}  // namespace whylag::ledger
