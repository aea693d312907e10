#include "cli/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "lookup/properties.h"

namespace whylag::cli {
namespace {

void skip_space(std::string_view& text) { text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size())); }

// Takes one value from the start of the text. Nothing if a quote is not closed.
std::optional<std::string> take_value(std::string_view& text, std::string_view ends) {
  skip_space(text);
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  const std::size_t end = is_quoted
                              ? text.find(text.front(), 1)
                              : std::min({text.find_first_of(ends), text.find(" #"), text.find("\t#"), text.size()});
  if (end == std::string_view::npos) return std::nullopt;
  std::string value{is_quoted ? text.substr(1, end - 1) : text.substr(0, end)};
  if (!is_quoted) value.erase(value.find_last_not_of(" \t") + 1);
  text.remove_prefix(is_quoted ? end + 1 : end);
  skip_space(text);
  return value;
}

std::optional<std::vector<std::string>> values_in(std::string_view text) {
  // An IPv6 address begins with a bracket too.
  const bool is_list = text.starts_with('[') && text.substr(std::min(text.find(']'), text.size()), 2) != "]:";
  std::vector<std::string> values;
  do {
    text.remove_prefix(is_list ? 1 : 0);
    skip_space(text);
    if (is_list && text.starts_with(']')) break;
    const auto value = take_value(text, is_list ? ",]" : "");
    if (!value) return std::nullopt;
    values.push_back(*value);
  } while (is_list && text.starts_with(','));
  if (is_list && !text.starts_with(']')) return std::nullopt;
  text.remove_prefix(is_list ? 1 : 0);
  skip_space(text);
  return text.empty() || text.starts_with('#') ? std::optional{values} : std::nullopt;
}

}  // namespace

Result<std::vector<Setting>> read_settings(const std::string& path) {
  const auto properties = lookup::read_properties(path);
  if (!properties) return fail(fmt::format("{}: {}", path, properties.error().message));
  std::vector<Setting> settings;
  for (auto [name, value, line] : *properties) {
    const std::string place = fmt::format("{}, line {}", path, line);
    const auto values = values_in(value);
    if (!values) return fail(place + ": a quote or a list is not closed, or text follows it.");
    if (values->empty()) return fail(place + ": the list is empty. Give a value, or leave the line out.");
    std::ranges::replace(name, '_', '-');
    settings.push_back({name.starts_with("--") ? name.substr(2) : name, *values, place});
  }
  return settings;
}

Setting setting_in_environment(const std::string& flag, bool is_repeatable) {
  Setting setting{flag, {}, "WHYLAG_"};
  for (const char letter : flag) setting.place += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  const char* value = secure_getenv(setting.place.c_str());
  if (value == nullptr) return setting;
  for (std::string_view rest = value;;) {
    const std::size_t end = is_repeatable ? rest.find(',') : std::string_view::npos;
    setting.values.emplace_back(rest.substr(0, end));
    if (end == std::string_view::npos) return setting;
    rest.remove_prefix(end + 1);
    skip_space(rest);
  }
}

}  // namespace whylag::cli
