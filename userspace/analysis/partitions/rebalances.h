#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "whylag/report.h"

namespace whylag::analysis {

// One consumer's rebalances. The wire says why and when; hooks on the assignment, where there are any, say exactly
// when the application was without partitions.
class Rebalances {
 public:
  void on_wire(Instant time, const StillMember& fact);
  void on_wire(Instant time, const RebalanceAnnounced& fact);
  void on_wire(Instant time, const MembershipLost& fact);
  // `stopped_at` is when the consumer last fetched or worked on a record.
  void on_joining(Instant time, const Joining& fact, Instant stopped_at);
  void on_left(Instant time, const LeftGroup& fact, bool handler_is_busy);
  // A cooperative round that takes partitions away is followed by another, which hands them out.
  void on_assigned(Instant time, bool lost_partitions);

  // `callback` runs from the start of the application's callback to its call that sets the assignment.
  void on_application_revoked(Interval callback, ClientHandle client);
  void on_application_assigned(Instant time, ClientHandle client);
  void on_closed(Instant time);
  // Those that have finished are no longer listed.
  void restart();
  void set_encrypted() { encrypted_ = true; }

  // The parts of an interval in which the consumer had no partitions, in order.
  [[nodiscard]] std::vector<Interval> pauses_within(Interval interval) const;
  [[nodiscard]] bool is_in_progress() const {
    return !episodes_.empty() && !episodes_.back().end && episodes_.back().is_confirmed;
  }
  [[nodiscard]] std::optional<Instant> last_finished_before(Instant time) const;
  [[nodiscard]] std::vector<Rebalance> list(Instant now) const;

 private:
  struct Episode {
    Instant start;
    Trigger trigger = Trigger::unknown;
    // A client also gives up its partitions when it closes or unsubscribes, which for it is no rebalance.
    bool is_confirmed = false;
    std::optional<RebalanceProtocol> protocol = {};
    std::optional<Instant> pause_start = {};
    std::optional<Instant> end = {};
    bool is_trigger_stated = false;
    std::string reason = {};
    bool is_listed = true;
  };

  static void hear_reason(Episode& episode, const std::string& reason);
  Episode* in_progress();
  Episode& begin_or_continue(Instant time, Trigger trigger, bool confirms);
  void finish(Instant time);

  std::deque<Episode> episodes_;
  std::set<ClientHandle> revoked_clients_;
  bool was_member_ = false;
  bool encrypted_ = false;
};

}  // namespace whylag::analysis
