#pragma once

#include <fmt/format.h>

#include <memory>

#include "whylag/basics.h"

namespace whylag {

// Every fetched record has one and few are ever shown, so an ID that is a number stays a number until then.
struct PackedTraceId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  std::shared_ptr<const TraceId> other;

  [[nodiscard]] bool empty() const { return high == 0 && low == 0 && !other; }
  [[nodiscard]] TraceId text() const {
    if (other) return *other;
    return empty() ? TraceId{} : fmt::format("{:016x}{:016x}", high, low);
  }
};

}  // namespace whylag
