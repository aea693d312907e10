#include "protocols/calls/names.h"

#include "protocols/calls/call_reader.h"

namespace whylag::calls {
namespace {

constexpr std::size_t kLongestName = 40;
constexpr std::size_t kLongestWord = 15;
constexpr std::size_t kMostConsonantsInARow = 4;
constexpr std::size_t kShortestHexadecimal = 6;
constexpr std::size_t kLongestHost = 253;
constexpr std::string_view kSmallLetters = kLetters.substr(kCapitals.size());

// A word in the middle of a name may begin with a capital. A token has capitals anywhere, and so makes very short ones.
bool is_word(std::string_view word, bool is_alone) {
  if (word.size() > kLongestWord || !consists_of(word, kLetters)) return false;
  if (word.size() >= kShortestHexadecimal && consists_of(word, "abcdef")) return false;
  constexpr std::string_view kVowels = "aeiouyAEIOUY";
  std::size_t consonants = 0;
  for (const char letter : word) {
    consonants = kVowels.find(letter) == std::string_view::npos ? consonants + 1 : 0;
    if (consonants > kMostConsonantsInARow) return false;
  }
  return is_alone || (word.size() > 1 && (word.size() > 2 || word.find_first_of(kVowels) != std::string_view::npos));
}

}  // namespace

bool is_plain_name(std::string_view name) {
  const std::size_t whole = name.size();
  if (name.empty() || whole > kLongestName) return false;
  while (!name.empty()) {
    name.remove_prefix(std::min(name.find_first_not_of("-_."), name.size()));
    const std::size_t length = std::min(name.find_first_not_of(kSmallLetters, 1), name.size());
    if (length > 0 && !is_word(name.substr(0, length), length == whole)) return false;
    name.remove_prefix(length);
  }
  return true;
}

std::string host_name_in(std::string_view authority) {
  const std::size_t colon = std::min(authority.rfind(':'), authority.size());
  std::string name{authority.substr(0, colon)};
  if (name.ends_with('.')) name.pop_back();
  for (char& each : name) each = each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
  const bool is_name = name.size() <= kLongestHost && consists_of(name, kSmallLetters, "0123456789.-_") &&
                       !consists_of(name, kDigits, ".") &&
                       (colon == authority.size() || consists_of(authority.substr(colon + 1), kDigits));
  return is_name ? name : "";
}

}  // namespace whylag::calls
