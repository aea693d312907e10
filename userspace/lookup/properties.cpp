#include "lookup/properties.h"

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "files/small_file.h"
#include "files/words.h"
#include "lookup/java_client.h"
#include "lookup/stores.h"

namespace whylag::lookup {
namespace {

// librdkafka's tools know no escapes, so a password may hold a backslash.
Result<Properties> read_plainly(const std::string& text) {
  Properties properties;
  std::istringstream lines{text};
  int number = 0;
  for (std::string whole; std::getline(lines, whole);) {
    ++number;
    const std::string_view line = trimmed(whole);
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    const std::size_t equals = line.find('=');
    const std::string_view name = trimmed(line.substr(0, equals));
    if (equals == std::string_view::npos || name.empty() || name.find_first_of(" \t:") != std::string_view::npos)
      return fail(fmt::format("line {} is not of the form name=value.", number));
    properties.push_back({std::string{name}, std::string{trimmed(line.substr(equals + 1))}, number});
  }
  return properties;
}

// Kafka's tools take each byte for a character, and so must whylag if it is to send the same password.
std::string unescaped(std::string_view text) {
  constexpr std::string_view kEscapes = "tnrf";
  constexpr std::string_view kEscaped = "\t\n\r\f";
  std::u16string units;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size();
    const char letter = text[is_escape ? ++i : i];
    std::uint16_t unit = static_cast<std::uint8_t>(letter);
    if (is_escape && letter == 'u') {
      const std::string_view digits = text.substr(i + 1, 4);
      std::from_chars(digits.begin(), digits.end(), unit, 16);
      i += digits.size();
    } else if (is_escape && kEscapes.find(letter) != std::string_view::npos) {
      unit = static_cast<std::uint8_t>(kEscaped[kEscapes.find(letter)]);
    }
    units += static_cast<char16_t>(unit);
  }
  // The library would read past a lone surrogate at the end.
  units += u' ';
  std::string bytes;
  utf8::unchecked::utf16to8(units.begin(), units.end(), std::back_inserter(bytes));
  return std::string{trimmed(bytes)};
}

bool is_continued(std::string_view line) { return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1; }

Properties read_as_java(const std::string& text) {
  Properties properties;
  std::istringstream lines{text};
  int number = 0;
  for (std::string whole; std::getline(lines, whole);) {
    const int first = ++number;
    std::string line{trimmed(whole)};
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    while (is_continued(line)) {
      line.pop_back();
      if (!std::getline(lines, whole)) break;
      ++number;
      line += trimmed(whole);
    }
    const std::size_t end = std::min(line.find_first_of("=: \t"), line.size());
    std::string_view value = trimmed(std::string_view{line}.substr(end));
    if (value.find_first_of("=:") == 0) value.remove_prefix(1);
    properties.push_back({line.substr(0, end), unescaped(value), first});
  }
  return properties;
}

}  // namespace

Result<Properties> parse_properties(std::string_view bytes) {
  const auto text = as_text(bytes);
  if (!text) return fail(text.error());
  const Properties as_java = read_as_java(*text);
  return (std::ranges::any_of(as_java, is_only_javas) ? from_java_client(as_java) : read_plainly(*text))
      .and_then(open_stores);
}

Result<Properties> read_properties(const std::string& path) { return read_small_file(path).and_then(parse_properties); }

}  // namespace whylag::lookup
