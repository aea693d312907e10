#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "whylag/events.h"

namespace whylag::calls {

// What is not known is empty.
struct Reading {
  std::string operation = {};
  std::string error = {};
  std::optional<std::string> host = {};  // as the request has it, perhaps with a port
};

// Reads the excerpts of one connection, in order. bpf/excerpts.h says what they hold.
class CallReader {
 public:
  virtual ~CallReader() = default;

  virtual Reading read(const Excerpt& excerpt) = 0;
  // About the bytes that it keeps.
  [[nodiscard]] virtual std::size_t weight() const { return 0; }
};

inline std::string text_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
inline constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// And is not empty.
inline bool consists_of(std::string_view text, std::string_view some, std::string_view others = {}) {
  const auto is_allowed = [&](char each) {
    return some.find(each) != std::string_view::npos || others.find(each) != std::string_view::npos;
  };
  return !text.empty() && std::ranges::all_of(text, is_allowed);
}

inline std::string in_capitals(std::string text) {
  for (char& each : text) each = each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
  return text;
}

// Removes it from `rest`, with the separator. Nothing if there is no separator.
inline std::optional<std::string_view> take_until(std::string_view& rest, char separator) {
  const std::size_t end = rest.find(separator);
  if (end == std::string_view::npos) return std::nullopt;
  return std::exchange(rest, rest.substr(end + 1)).substr(0, end);
}

}  // namespace whylag::calls
