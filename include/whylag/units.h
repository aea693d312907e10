// Quantities as people read them.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <string>

#include "whylag/events.h"
#include "whylag/latencies.h"

namespace whylag {

// 340us, 7.1ms, 2.04s, 4m12s, 3h05m.
inline std::string show(Duration duration) {
  const double seconds = to_seconds(duration);
  const long long whole = std::llround(seconds);
  if (duration == Duration::zero()) return "0s";
  if (seconds < 0.0009995) return fmt::format("{:.0f}us", seconds * 1e6);
  if (seconds < 0.00995) return fmt::format("{:.1f}ms", seconds * 1e3);
  if (seconds < 0.9995) return fmt::format("{:.0f}ms", seconds * 1e3);
  if (seconds < 9.995) return fmt::format("{:.2f}s", seconds);
  if (seconds < 59.95) return fmt::format("{:.1f}s", seconds);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

// 2.04s; 1.70s to 2.30s; at least 1.70s.
inline std::string show(const Estimate& estimate) {
  if (estimate.is_known()) return show(estimate.value);
  return estimate.most ? show(estimate.least) + " to " + show(*estimate.most) : "at least " + show(estimate.least);
}

// 2,880.
inline std::string show_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

inline std::string show_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", show_count(count), noun, count == 1 ? "" : "s");
}

// 503 (12), timeout (1).
inline std::string show_errors(const std::map<std::string, std::uint64_t>& errors) {
  std::string text;
  for (const auto& [error, count] : errors)
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", error, show_count(count));
  return text;
}

inline std::string show_share(Duration part, Duration whole) {
  const double percent = whole > Duration::zero() ? 100 * to_seconds(part) / to_seconds(whole) : 0;
  return percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

inline std::string show(const Code& code) { return fmt::format("{} ({}:{})", code.function, code.file, code.line); }

inline std::string show(const TopicPartition& partition) {
  return fmt::format("{}/{}", partition.topic, partition.partition);
}

}  // namespace whylag
