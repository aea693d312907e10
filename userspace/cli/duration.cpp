#include "cli/duration.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace whylag::cli {
namespace {

using Seconds = std::chrono::duration<double>;

struct Unit {
  std::string_view name;
  double seconds;
};

constexpr std::array kUnits{Unit{"us", 1e-6}, Unit{"ms", 1e-3}, Unit{"s", 1}, Unit{"m", 60}, Unit{"h", 3600}};
constexpr std::chrono::hours kLongest{24};

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const auto invalid = [text](std::string_view why) { return fail(fmt::format("'{}' {}", text, why)); };
  constexpr std::string_view kMalformed = "is not a duration. Give a number and a unit, as in 500ms, 30s, 5m or 1h.";
  Seconds total{};
  std::string_view rest = text;
  do {
    double number = 0;
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc{} || end != digits.data() + digits.size()) return invalid(kMalformed);
    rest.remove_prefix(digits.size());
    const auto* const unit = std::ranges::find(kUnits, rest.substr(0, rest.find_first_of("0123456789")), &Unit::name);
    if (unit == kUnits.end()) return invalid(kMalformed);
    rest.remove_prefix(unit->name.size());
    total += Seconds{number * unit->seconds};
  } while (!rest.empty());

  if (total > kLongest) return invalid("is too long. The longest duration is 24h.");
  const auto duration = std::chrono::round<Duration>(total);
  if (duration == Duration::zero()) return invalid("is too short. Give a duration above zero, as in 30s.");
  return duration;
}

}  // namespace whylag::cli
