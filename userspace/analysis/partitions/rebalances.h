#pragma once

#include <deque>

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// One consumer's rebalances. The wire says why and when; hooks on the assignment, where there are any, say exactly
// when the application was without partitions.
class Rebalances {
 public:
  void on_heartbeat() { was_member_ = true; }
  void on_announced(Instant time, Trigger trigger) { begin_or_continue(time, trigger, true); }
  // `stopped_at` is when the consumer last fetched or worked on a record.
  void on_joining(Instant time, const Joining& fact, Instant stopped_at);
  void on_left(Instant time, const LeftGroup& fact, bool handler_is_busy);
  // A cooperative round that takes partitions away is followed by another, which hands them out.
  void on_assigned(Instant time, bool lost_partitions);

  // `called` is the start of the application's callback, in which it has set the assignment.
  void on_application_revoked(Instant called, ClientHandle client, bool is_wire_hidden);
  void on_application_assigned(Instant time, ClientHandle client);
  void on_closed(Instant time);
  // Each is given until it has finished.
  std::vector<Rebalance> take(Instant now);

  // The parts of an interval in which the consumer had no partitions, in order.
  [[nodiscard]] std::vector<Interval> pauses_within(Interval interval) const;
  [[nodiscard]] bool is_in_progress() const { return is_open() && episodes_.back().is_confirmed; }
  // Of the one in progress, if another member set it off.
  [[nodiscard]] std::optional<Instant> announced_at() const;
  [[nodiscard]] std::optional<Instant> last_finished_before(Instant time) const;

 private:
  struct Episode : Rebalance {
    // A client also gives up its partitions when it closes or unsubscribes, which for it is no rebalance.
    bool is_confirmed = false;
    std::optional<Instant> pause_start = {};
    std::optional<Instant> end = {};
    bool is_taken = false;
  };

  [[nodiscard]] bool is_open() const { return !episodes_.empty() && !episodes_.back().end; }
  Episode& begin_or_continue(Instant time, Trigger trigger, bool confirms);
  void finish(Instant time);

  std::deque<Episode> episodes_;
  std::set<ClientHandle> revoked_clients_;
  bool was_member_ = false;
};

}  // namespace whylag::analysis
