// What a capture holds. docs/captures.md describes the file.
#pragma once

#include <string_view>
#include <variant>

#include "whylag/report.h"

namespace whylag::capture {

// The file begins with this and one byte of version. The rest is a zstd frame of MessagePack arrays.
inline constexpr std::string_view kMagic{"\x89whylag\n", 8};
inline constexpr std::uint8_t kVersion = 1;

// A writer stops at these limits, and a reader refuses a file that passes them.
inline constexpr std::uint64_t kMostInflatedBytes = 1ULL << 30U;
inline constexpr std::size_t kMostEntryBytes = 16 << 20;
inline constexpr Duration kLongestWindow = std::chrono::years{1};

// A third of a capture would be the noise in its nanoseconds. A live session drops them too, so that the two agree.
using Tick = std::chrono::microseconds;
inline Instant to_ticks(Instant time) { return std::chrono::time_point_cast<Tick>(time); }

struct Header {
  Clocks start;  // of the window
  std::string recorded_by;
};

struct WindowEnded {
  Instant time;
};

// The probe's health is counted from the window's start, and comes before the end of each period and of the window.
using Entry = std::variant<Event, ProbeHealth, WindowEnded>;

// The clock's zero for an entry that has no time.
inline Instant time_of(const Entry& entry) {
  if (const auto* event = std::get_if<Event>(&entry)) return event->time;
  const auto* ended = std::get_if<WindowEnded>(&entry);
  return ended != nullptr ? ended->time : Instant{};
}

}  // namespace whylag::capture
