#include "output/printable.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

namespace whylag::output {
namespace {

bool is_harmless(std::uint32_t point) {
  const auto within = [point](std::uint32_t first, std::uint32_t last) { return point >= first && point <= last; };
  const bool is_control = point < 0x20 || within(0x7f, 0x9f);
  const bool reorders = within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return !is_control && !reorders && !within(0xd800, 0xdfff) && point <= 0x10ffff;
}

// The length of the first character if it may be printed, else 0.
std::size_t printable_length(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> kLowestOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<std::uint8_t>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_harmless(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  std::uint32_t point = lead & (0x7fU >> length);
  for (const char each : text.substr(1, length - 1)) {
    const auto byte = static_cast<std::uint8_t>(each);
    if (std::countl_one(byte) != 1) return 0;
    point = point << 6U | (byte & 0x3fU);
  }
  return point >= kLowestOfLength.at(length) && is_harmless(point) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    safe += length > 0 ? std::string{text.substr(0, length)}
                       : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

}  // namespace whylag::output
