#include "cli/settings.h"

#include <fmt/format.h>
#include <ini.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <sstream>

#include "files/small_file.h"
#include "files/words.h"

namespace whylag::cli {
namespace {

// A private character stands in for it, because a backslash escapes nothing here: systemd's cgroups have them.
constexpr std::string_view kBackslash = "\xee\x80\x80";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

// Quotes and lists are as in YAML.
std::optional<std::vector<std::string>> values_in(std::string_view text) {
  // An IPv6 address begins with a bracket too.
  const bool is_list = text.starts_with('[') && text.substr(std::min(text.find(']'), text.size()), 2) != "]:";
  if (!is_list && text.find_first_of("\"'") != 0)
    return {{std::string{trimmed(text.substr(0, std::min(text.find(" #"), text.find("\t#"))))}}};
  try {
    const YAML::Node line = YAML::Load("{value: " + replaced(std::string{text}, "\\", kBackslash) + "\n}");
    if (line.size() != 1) return std::nullopt;
    auto values = is_list ? line["value"].as<std::vector<std::string>>() : std::vector{line["value"].as<std::string>()};
    for (std::string& each : values) each = replaced(each, kBackslash, "\\");
    return values;
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
}

// Empty for a comment or a blank line.
using NameAndValue = std::pair<std::string, std::string>;

std::optional<NameAndValue> split_line(const std::string& line) {
  static std::string comment_signs = "#!;";
  ini_start_comment_prefixes = comment_signs.data();
  ini_allow_inline_comments = ini_use_stack = false;
  ini_max_line = ini_initial_alloc = static_cast<int>(line.size()) + 3;
  const auto keep = [](void* found, const char* /*section*/, const char* name, const char* value) {
    *static_cast<NameAndValue*>(found) = {name, value};
    return static_cast<int>(*name != '\0');
  };
  NameAndValue found;
  const bool is_section = trimmed(line).starts_with('[');
  return !is_section && ini_parse_string(line.c_str(), keep, &found) == 0 ? std::optional{found} : std::nullopt;
}

}  // namespace

Result<std::vector<Setting>> read_settings(const std::string& path) {
  const auto text = read_small_file(path).and_then(as_text);
  if (!text) return fail(fmt::format("{}: {}", path, text.error().message));
  std::vector<Setting> settings;
  std::istringstream lines{*text};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = fmt::format("{}, line {}", path, ++number);
    auto split = split_line(line);
    if (!split) return fail(place + ": it is not of the form name = value.");
    auto& [name, value] = *split;
    if (name.empty()) continue;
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
    setting.values.emplace_back(trimmed(rest.substr(0, end)));
    if (end == std::string_view::npos) return setting;
    rest.remove_prefix(end + 1);
  }
}

}  // namespace whylag::cli
