#pragma once

#include "analysis/partitions/assessment.h"

namespace whylag::analysis {

// What a consumer's tasks have in hand at the end of a period.
struct Holding {
  // Keeps the lowest of each partition.
  void add(const Record& record, Tid handler, Instant since) {
    Custody& custody = partitions[record.partition];
    if (!custody.oldest || record.offset < custody.oldest->offset)
      std::tie(custody.oldest, custody.handler, custody.taken_at) = std::tie(record, handler, since);
  }

  std::map<TopicPartition, Custody> partitions;
  // Of the records in flight, those that arrived before this may be finished, though nothing has shown it.
  Arrival unfinished_from{};

  bool may_hold_unseen = false;
  std::vector<SlowWork> in_progress;
  std::vector<Stall> stalls;
  std::uint64_t records = 0;
};

}  // namespace whylag::analysis
