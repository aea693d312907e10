#pragma once

#include "analysis/bounds.h"
#include "analysis/partitions/brokers.h"
#include "analysis/partitions/topic_names.h"
#include "analysis/waits/exchanges.h"
#include "analysis/waits/gc_pauses.h"
#include "analysis/waits/reasons.h"

namespace whylag::analysis {

struct Settings {
  Thresholds thresholds;
  Clocks start;  // of the window
  std::optional<Instant> clock_stepped_at = {};
  // How many records in flight a consumer may keep one by one. All share the memory.
  std::size_t room_for_records = kMostSingleRecords;

  // A record's timestamp on the monotonic clock. Absurd ones are held to what that can express.
  [[nodiscard]] Instant instant_of(WallTime timestamp) const {
    constexpr std::chrono::milliseconds kCentury = std::chrono::years{100};
    const WallTime wall = start.to_wall(start.monotonic);
    return start.monotonic - (start.wall - wall) + (std::clamp(timestamp, wall - kCentury, wall + kCentury) - wall);
  }
};

// What the consumers of one process share.
struct Context {
  const Settings& settings;
  Instant first_seen;
  Instant period_start = first_seen;
  Instant hooked_at = first_seen;
  Instant events_lost_until = Instant::min();
  Reasons reasons = {};
  PeerNames peer_names = {};
  Exchanges exchanges{reasons, peer_names};
  GcPauses pauses = {};
  TopicNames topics = {};
  Brokers brokers = {};
  // A thread that seems to have nothing to do really has nothing: no event loop or scheduler keeps tasks on it.
  bool threads_are_tasks = false;
  // Tasks move between threads, so a thread's own waits say nothing of them.
  bool has_goroutines = false;
  // Goroutines or coroutines are read, whose waits show only a little after they begin.
  bool has_light_tasks = false;
  bool are_only_sleeps_read = false;  // of those, and only the long ones
  // Hooks would show any poll of a librdkafka client.
  bool would_see_polls = false;
  // TLS hides its Kafka traffic.
  bool is_wire_hidden = false;
  // With no hooks either, its records are known only by the positions in its clients' memory.
  bool is_read_from_state = false;

  // And no thread of the client's shows when it is polled.
  [[nodiscard]] bool has_inferred_fetches() const { return is_read_from_state && !threads_are_tasks; }
  [[nodiscard]] bool may_be_tls_broker(Reason peer) const { return brokers.has_tls_port(reasons.name(peer).target); }
  [[nodiscard]] const Thresholds& thresholds() const { return settings.thresholds; }
};

}  // namespace whylag::analysis
