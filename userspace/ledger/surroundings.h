#pragma once

#include <algorithm>

#include "ledger/encryption.h"
#include "ledger/partition_logs.h"
#include "ledger/reasons.h"

namespace whylag::ledger {

struct Settings {
  Thresholds thresholds;
  Clocks start;  // of the window

  // A record's timestamp on the monotonic clock. Absurd ones are held to what that can express.
  [[nodiscard]] Instant instant_of(WallTime timestamp) const {
    constexpr std::chrono::milliseconds kCentury = std::chrono::years{100};
    const WallTime wall = start.to_wall(start.monotonic);
    return start.monotonic - (start.wall - wall) + std::clamp(timestamp - wall, -kCentury, kCentury);
  }
};

// What the consumers of one process share.
struct Surroundings {
  const Settings& settings;
  Reasons reasons = {};
  PartitionLogs logs = {};
  EncryptedPeers encrypted = {};
  Runtime runtime = Runtime::other;
};

}  // namespace whylag::ledger
