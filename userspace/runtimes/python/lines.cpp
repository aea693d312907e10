#include "runtimes/python/lines.h"

namespace whylag::runtimes::python {
namespace {

// Pairs of steps, in bytes and in lines, to the start of each new line.
std::int64_t in_table_of_3_9(Bytes table, std::uint64_t instruction) {
  std::int64_t line = 0;
  for (std::uint64_t start = 0; table.size() >= 2 && (start += table[0]) <= instruction; table = table.subspan(2))
    line += static_cast<std::int8_t>(table[1]);
  return line;
}

// Pairs of a range's length in bytes and the step to its line.
std::optional<std::int64_t> in_table_of_3_10(Bytes table, std::uint64_t instruction) {
  constexpr std::uint8_t kNoLine = 0x80;
  std::int64_t line = 0;
  for (std::uint64_t end = 0; table.size() >= 2; table = table.subspan(2)) {
    if (table[1] != kNoLine) line += static_cast<std::int8_t>(table[1]);
    end += table[0];
    if (end > instruction) return table[1] == kNoLine ? std::nullopt : std::optional{line};
  }
  return std::nullopt;
}

// Six bits a byte, least first, with the sign in the lowest.
std::int64_t signed_number_in(Bytes bytes) {
  constexpr std::size_t kLongest = 6;
  constexpr unsigned kGoesOn = 64;
  std::uint64_t number = 0;
  for (unsigned shift = 0; const std::uint8_t each : first_of(bytes, kLongest)) {
    number |= std::uint64_t{each % kGoesOn} << std::exchange(shift, shift + 6);
    if ((each & kGoesOn) == 0) break;
  }
  const auto size = static_cast<std::int64_t>(number / 2);
  return number % 2 == 0 ? size : -size;
}

// Only an entry's first byte has its top bit set. It has the entry's form, and its length in two-byte units less one.
std::optional<std::int64_t> in_table_of_locations(Bytes table, std::uint64_t instruction) {
  enum : std::uint8_t { kSameLine = 10, kWithoutColumns = 13, kLong = 14, kNone = 15 };
  std::int64_t line = 0;
  for (std::uint64_t at = 0, end = 0; at < table.size(); ++at) {
    if (table[at] < 0x80) continue;
    const int form = table[at] / 8 % 16;
    if (form == kWithoutColumns || form == kLong) line += signed_number_in(table.subspan(at + 1));
    if (form > kSameLine && form < kWithoutColumns) line += form - kSameLine;
    end += std::uint64_t{2} * (table[at] % 8U + 1);
    if (end > instruction) return form == kNone ? std::nullopt : std::optional{line};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> line_offset_at(int minor, Bytes table, std::uint64_t instruction) {
  if (minor == 9) return in_table_of_3_9(table, instruction);
  return minor == 10 ? in_table_of_3_10(table, instruction) : in_table_of_locations(table, instruction);
}

}  // namespace whylag::runtimes::python
