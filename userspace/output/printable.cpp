#include "output/printable.h"

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

#include <cstdint>

namespace whylag::output {
namespace {

constexpr std::size_t kLongestCharacter = 4;

bool is_harmless(std::uint32_t point) {
  const auto within = [point](std::uint32_t first, std::uint32_t last) { return point >= first && point <= last; };
  const bool is_control = point < 0x20 || within(0x7f, 0x9f);
  const bool reorders = within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return !is_control && !reorders;
}

// The length of the first character if it may be printed, else 0.
std::size_t printable_length(std::string_view text) {
  const std::string_view start = text.substr(0, kLongestCharacter);
  if (utf8::find_invalid(start.begin(), start.end()) == start.begin()) return 0;
  const auto* end = start.begin();
  return is_harmless(utf8::unchecked::next(end)) ? static_cast<std::size_t>(end - start.begin()) : 0;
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
