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
  // Where finishing is estimated: the lowest offset in flight, and the lowest that may be in hand, if even that is
  // known.
  std::optional<Offset> first_in_flight;
  std::optional<Offset> lowest_in_hand;
  bool may_hold_unseen = false;
};

// Where one partition stands at the end of a period.
class Assessment {
 public:
  Assessment(const Accounts::Map::value_type& account, const Custody& custody, const Accounts& accounts,
             const Rebalances& rebalances, const Context& context, Instant now);

  PartitionLag lag;
  std::optional<Stall> stall;  // with no causes yet

 private:
  void find_position();
  void measure_lag();
  [[nodiscard]] std::optional<Stall> find_stall() const;
  [[nodiscard]] std::optional<Stall> find_fetch_stall() const;
  [[nodiscard]] Stall stall_since(Instant since, Stall::Kind kind, std::uint64_t count = 0) const;
  [[nodiscard]] std::optional<Instant> waiting_since() const;
  [[nodiscard]] bool is_vouched_for() const;
  [[nodiscard]] bool records_wait() const;
  [[nodiscard]] PartitionState state() const;

  const Account& account_;
  const Fetches& fetches_ = account_.fetches;
  const Custody& custody_;
  const Accounts& accounts_;
  const Rebalances& rebalances_;
  const Context& context_;
  Instant now_;
  Duration budget_ = context_.thresholds().budget_of(lag.partition.topic);
  bool is_looping_ = account_.rewinds.go_on(now_) && !accounts_.is_refetching(now_);
};

// When a record's latency begins: at its timestamp, or if that is event time, when the broker had it.
struct Origin {
  std::optional<Instant> time;
  bool is_event_time = false;
};
Origin origin_of(const Record& record, Instant now, const Context& context);

}  // namespace whylag::analysis
