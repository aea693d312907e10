#pragma once

#include "analysis/partitions/assessment.h"

namespace whylag::analysis {

// What a consumer's tasks have in hand at the end of a period.
struct Holding {
  struct InHand {
    Record record;
    Tid handler{};
    Instant since;
  };

  // Keeps the lowest of each partition.
  void add(const Record& record, Tid handler, Instant since) {
    const auto [lowest, is_new] = in_hand.try_emplace(record.partition, InHand{record, handler, since});
    if (!is_new && record.offset < lowest->second.record.offset) lowest->second = {record, handler, since};
  }

  std::map<TopicPartition, InHand> in_hand;
  // Of the records in flight, those that arrived before this may be finished, though nothing has shown it.
  Arrival unfinished_from{};
  std::map<TopicPartition, Offset> lowest_possible;
  bool may_hold_unseen = false;
  std::vector<SlowWork> in_progress;
  std::vector<Stall> stalls;
  std::uint64_t records = 0;
  Duration unsettled{};
};

}  // namespace whylag::analysis
