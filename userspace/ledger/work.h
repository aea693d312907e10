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
  SpanId span_id{};
  std::uint32_t count = 1;  // of the records from this offset on that it stands for
  bool is_estimated = false;
};

inline Record record_of(RecordTaken taken) {
  return {std::move(taken.partition),
          taken.offset,
          taken.timestamp,
          std::move(taken.trace_id),
          {},
          {},
          taken.span_id,
          taken.count,
          taken.count > 1};
}

inline std::uint64_t count_of(std::span<const Record> records) {
  std::uint64_t count = 0;
  for (const Record& record : records) count += record.count;
  return count;
}

// To spend less than this on a record may be only to copy it, or to hand it on.
inline constexpr Duration kNextToNothing = std::chrono::milliseconds{1};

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
  bool is_unmarked = false;  // it is a stretch in which the head of the queue did not move
};

}  // namespace whylag::ledger
