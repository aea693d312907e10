#pragma once

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// How a fetched batch came to the consumer.
struct Delivery {
  Instant arrived;
  // The broker first offered it between these two.
  Instant offered_after = Instant::min();
  Instant offered_by;
  Delay withheld_by = Delay::producer;  // until it was offered
  Delay delay = Delay::unknown;         // from then on
};

inline constexpr Offset kOpenEnd = std::numeric_limits<Offset>::max();

// A place in the order in which a consumer's records arrived.
using Arrival = std::uint64_t;

struct Record {
  TopicPartition partition;
  Offset offset = 0;
  std::optional<WallTime> timestamp;
  std::uint32_t count = 1;    // of the records from this offset on that it stands for
  bool is_estimated = false;  // it was not followed by itself
  TraceId trace_id = {};
  SpanId span_id{};
  std::optional<Delivery> delivery = {};
  Arrival arrival{};
  Instant first_seen = Instant::max();
  // For one that is timed later, when its partition may have moved on: how long the last move kept it waiting.
  std::optional<Interval> moving = {};

  [[nodiscard]] Offset next() const { return offset + count; }
  [[nodiscard]] Instant arrived_by(Instant latest) const {
    return std::min(delivery ? delivery->arrived : first_seen, latest);
  }
};

inline Record record_of(const RecordTaken& taken) {
  return {taken.partition, taken.offset, taken.timestamp, taken.count, taken.count > 1, taken.trace_id, taken.span_id};
}

inline std::uint64_t count_of(std::span<const Record> records) {
  std::uint64_t count = 0;
  for (const Record& record : records) count += record.count;
  return count;
}

// The one handler of a consumer whose records are not worked on by a thread that a hook has seen take them.
inline constexpr Tid kPool{0};

// What a handler does with one record, or with a batch.
struct Work {
  Tid handler{};
  Instant start;
  Instant end;  // exact, or an estimate that errs early
  std::vector<Record> records;
  // Where the end is an estimate, the latest that it can have been.
  std::optional<Instant> latest_end = {};
  bool began_before_window = false;
  // For what follows a loop over a poll's records: those that the loop finished.
  std::optional<std::vector<Record>> looped_over = {};
  bool is_marked = false;  // the application has said that it is finished
  std::optional<Instant> earliest_end = {};
  bool may_be_unfinished = false;
  Duration unseen_wait{};  // by which its records' latency may be longer still
};

}  // namespace whylag::analysis
