#include "lookup/properties.h"

#include <fmt/format.h>

#include <fstream>

namespace whylag::lookup {
namespace {

constexpr std::size_t kLargestProperties = std::size_t{1} << 20U;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\f";
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

}  // namespace

Result<std::vector<Property>> parse_properties(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) return fail("it is not UTF-8 text. Save it as UTF-8.");
  std::vector<Property> properties;
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    const std::size_t equals = line.find('=');
    const std::string_view name = trimmed(line.substr(0, equals));
    if (equals == std::string_view::npos || name.empty() || name.find_first_of(" \t:") != std::string_view::npos) {
      return fail(fmt::format("line {} is not of the form name=value.", number));
    }
    properties.push_back({std::string{name}, std::string{trimmed(line.substr(equals + 1))}, number});
  }
  return properties;
}

Result<std::vector<Property>> read_properties(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string text(kLargestProperties + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) return fail(fmt::format("it cannot be read: {}.", describe_errno(errno)));
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > kLargestProperties) return fail("it is larger than 1 MiB. Give a file of name=value lines.");
  return parse_properties(text);
}

}  // namespace whylag::lookup
