#pragma once

#include "analysis/partitions/accounts.h"

namespace whylag::analysis {

// What the tasks have shown of one partition, at the end of a period.
struct Custody {
  // The lowest record that is surely not finished.
  std::optional<Record> oldest_unfinished;
  bool is_in_hand = false;  // a hook saw it taken
  // Where finishing is estimated, the lowest offset that may be in hand; or that not even this is known.
  std::optional<Offset> lowest_in_hand;
  bool may_hold_unseen = false;
  // When its handler last had nothing to do, and when it last got on with any partition.
  Instant caught_up_at = Instant::min();
  Instant progressed_at = Instant::min();
  bool is_handler_seen = true;
  bool is_rebalancing = false;
  Instant settled_at = Instant::min();  // when the last rebalance ended
};

struct Assessment {
  PartitionLag lag;
  std::optional<Stall> stall;  // with no causes yet
};

Assessment assess(const TopicPartition& key, const Account& account, const Custody& custody, const Accounts& accounts,
                  const Context& context, Instant now);

// When a record's latency begins: at its timestamp, or if that is event time, when the broker had it.
struct Origin {
  std::optional<Instant> time;
  bool is_event_time = false;
};
Origin origin_of(const Record& record, Instant now, const Context& context);

}  // namespace whylag::analysis
