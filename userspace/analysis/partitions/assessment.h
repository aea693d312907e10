#pragma once

#include "analysis/partitions/accounts.h"
#include "analysis/partitions/rebalances.h"

namespace whylag::analysis {

// When a handler last had nothing to do, and when it last got on with any partition.
struct Progress {
  Instant caught_up_at = Instant::min();
  Instant progressed_at = Instant::min();
};

// What the tasks have shown of one partition, at the end of a period.
struct Custody : Progress {
  std::optional<Record> oldest;     // that is surely not finished
  std::optional<Instant> taken_at;  // if a hook saw it taken
  std::optional<Tid> handler;
  bool is_handler_seen = true;
  std::optional<Record> first_in_flight;
  // Where finishing is estimated, the lowest offset that may be in hand; or that not even this is known.
  std::optional<Offset> lowest_in_hand;
  bool may_hold_unseen = false;
};

// Where one partition stands at the end of a period.
struct Assessment {
  PartitionLag lag;
  std::optional<Stall> stall = {};  // with no causes yet
};
Assessment assess(const TopicPartition& key, const Custody& custody, const Accounts& accounts,
                  const Rebalances& rebalances, const Context& context, Instant now);

// When a record's latency begins: at its timestamp, or if that is event time, when the broker had it.
struct Origin {
  std::optional<Instant> time;
  bool is_event_time = false;
};
Origin origin_of(const Record& record, Instant now, const Context& context);

}  // namespace whylag::analysis
