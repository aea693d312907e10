#include "cli/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "files/words.h"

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

Result<std::uint64_t> parse_memory(std::string_view text) {
  constexpr double kLeast = 64 << 20;
  constexpr double kMost = 1ULL << 40;
  const std::map<std::string_view, double> units{{"Mi", 1 << 20}, {"Gi", 1 << 30}, {"M", 1e6}, {"G", 1e9}};
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = units.find({end, text.ends_with('B') && end != text.end() ? text.end() - 1 : text.end()});
  if (error != std::errc{} || unit == units.end())
    return fail(fmt::format("'{}' is not a size. Give a number and a unit, as in 200MiB or 1GiB.", text));
  const double bytes = number * unit->second;
  if (bytes >= kLeast && bytes <= kMost) return static_cast<std::uint64_t>(bytes);
  return fail(fmt::format("'{}' is out of range. Give from 64MiB to 1024GiB.", text));
}

std::optional<double> parse_percentage(std::string_view text) {
  double percent = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), percent, std::chars_format::fixed);
  const bool is_valid =
      error == std::errc{} && std::string_view{end, text.end()} == "%" && percent >= 0 && std::isfinite(percent);
  return is_valid ? std::optional{percent / 100} : std::nullopt;
}

Result<std::size_t> parse_count(std::string_view text) {
  constexpr std::size_t kMost = 1'000'000;
  const std::size_t count = number_in<std::size_t>(text).value_or(0);
  if (count >= 1 && count <= kMost) return count;
  return fail(fmt::format("'{}' is not a whole number from 1 to {}.", text, kMost));
}

}  // namespace whylag::cli
