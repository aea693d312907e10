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
  std::optional<Instant> arrived;  // set where there is no hook, and the record itself came from the wire
  Delay delay = Delay::unknown;
};

// The one handler of a consumer that has no hooks.
inline constexpr Tid kWholeProcess{0};

// All that a handler does from one poll's return to the next poll.
struct Work {
  Tid handler{};
  Instant start;
  Instant end;
  bool began_before_window = false;
  std::vector<Record> records;
  Tally causes;
  // For what follows a loop over a poll's records: those that the loop finished.
  std::optional<std::vector<Record>> looped_over;
};

}  // namespace whylag::ledger
