#pragma once

#include <algorithm>

#include "ledger/encryption.h"
#include "ledger/partition_logs.h"
#include "ledger/reasons.h"

namespace whylag::ledger {

struct Settings {
  Thresholds thresholds;
  Clocks start;  // of the window
  // The window is cut into periods, each with a report of its own.
  bool is_periodic = false;
  std::optional<Instant> clock_stepped_at = {};

  // A record's timestamp on the monotonic clock. Absurd ones are held to what that can express.
  [[nodiscard]] Instant instant_of(WallTime timestamp) const {
    constexpr std::chrono::milliseconds kCentury = std::chrono::years{100};
    const WallTime wall = start.to_wall(start.monotonic);
    return start.monotonic - (start.wall - wall) + std::clamp(timestamp - wall, -kCentury, kCentury);
  }

  // Nothing for a record that may have been stamped before this host's clock was stepped.
  [[nodiscard]] std::optional<Instant> creation_of(std::optional<WallTime> timestamp) const {
    return !timestamp || instant_of(*timestamp) < clock_stepped_at ? std::nullopt
                                                                   : std::optional{instant_of(*timestamp)};
  }
};

// What the consumers of one process share.
struct Surroundings {
  const Settings& settings;
  Instant first_seen;
  Instant period_start = first_seen;
  Reasons reasons = {};
  PartitionLogs logs = {};
  EncryptedPeers encrypted = {};
  Runtime runtime = Runtime::other;
  bool has_one_consumer = false;
  Instant rates_start = first_seen;  // since when rates are measured
};

}  // namespace whylag::ledger
