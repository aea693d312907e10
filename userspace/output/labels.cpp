#include "output/labels.h"

#include <algorithm>

#include "output/page.h"
#include "whylag/report.h"

namespace whylag::output {
namespace {

constexpr std::size_t kLongestLabel = 256;

enum class Letter : std::uint8_t { digit, lower, upper, other };

Letter kind_of(char letter) {
  if (letter >= '0' && letter <= '9') return Letter::digit;
  if (letter >= 'a' && letter <= 'z') return Letter::lower;
  return letter >= 'A' && letter <= 'Z' ? Letter::upper : Letter::other;
}

// A long number, or letters and digits so mixed that no one chose them.
bool is_made_up(std::string_view word) {
  constexpr std::size_t kShortestNumber = 4;
  constexpr std::size_t kShortestRandom = 6;
  std::size_t digits = 0;
  std::size_t changes = 0;
  for (std::size_t i = 0; i < word.size(); ++i) {
    const Letter kind = kind_of(word[i]);
    digits += kind == Letter::digit ? 1 : 0;
    const Letter before = i == 0 ? kind : kind_of(word[i - 1]);
    changes += kind != before && (before != Letter::upper || kind != Letter::lower) ? 1 : 0;
  }
  return digits >= kShortestNumber || (word.size() >= kShortestRandom && 3 * changes >= word.size());
}

bool holds_id(std::string_view name) {
  constexpr std::size_t kShortestTemporary = 9;
  const auto is_digit = [](char letter) { return kind_of(letter) == Letter::digit; };
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view last = stem.substr(stem.find_last_of("-_") + 1);
  const bool is_numbered = !last.empty() && std::ranges::all_of(last, is_digit) && !stem.starts_with("x86_64");
  const bool is_temporary = name.starts_with("tmp") && (stem == "tmp" ? name : stem).size() >= kShortestTemporary;
  if (is_numbered || is_temporary) return true;
  for (const auto* begin = name.begin(); begin != name.end();) {
    const auto* const end =
        std::find_if(begin, name.end(), [](char letter) { return kind_of(letter) == Letter::other; });
    if (is_made_up({begin, end})) return true;
    begin = end == name.end() ? end : end + 1;
  }
  return false;
}

}  // namespace

std::string label_value(std::string_view text) { return fitted(text, kLongestLabel); }

std::string target_label(std::string_view target, std::string_view kind) {
  // A lock's target begins with what its holder was doing.
  if (const std::size_t pipe = target.find("pipe:["); pipe != std::string_view::npos && target.find('/') > pipe) {
    return label_value(target.substr(0, pipe)) + "pipe:[*]";
  }
  const std::size_t path = target.find_first_of("/@");
  if (path == std::string_view::npos) {
    return kind == kInbound ? label_value(target.substr(0, target.rfind(':'))) + ":*" : label_value(target);
  }
  std::string label{target.substr(0, path)};
  for (std::string_view rest = target.substr(path); !rest.empty();) {
    const std::string_view name = rest.substr(1, rest.find('/', 1) - 1);
    label.append(1, rest.front()).append(holds_id(name) ? "*" : name);
    rest.remove_prefix(1 + name.size());
  }
  return label_value(label);
}

}  // namespace whylag::output
