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

  // Work that has made no progress for that long is placed at the likeliest of its partitions, or at the only one.
  void add_stall(const SlowWork& work, Duration time, const TopicPartition* likeliest) {
    Stall& stall = stalls.emplace_back(Stall{.time = time, .causes = work.causes, .task = work.task});
    for (const OffsetRange& range : work.ranges) {
      if (work.ranges.size() > 1 && (likeliest == nullptr || range.partition != *likeliest)) continue;
      stall.partition = range.partition;
      if (range.first > 0 || range.last == 0) stall.offset = range.first;
      stall.is_offset_exact = range.first == range.last;
    }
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
