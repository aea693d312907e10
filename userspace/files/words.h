// What people type.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace whylag {

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\f\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

// Nothing unless all of the text is one.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

}  // namespace whylag
