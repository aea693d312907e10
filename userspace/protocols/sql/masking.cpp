#include "protocols/sql/masking.h"

#include <array>

#include "protocols/calls/call_reader.h"

namespace whylag::calls {
namespace {

constexpr std::size_t kLongestStatement = 200;
constexpr auto kVerbsOfRows =
    std::to_array<std::string_view>({"SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "MERGE", "REPLACE", "CALL"});
constexpr auto kOtherVerbs = std::to_array<std::string_view>(
    {"BEGIN",   "START",   "COMMIT",  "END",        "ROLLBACK", "SAVEPOINT", "RELEASE",  "SET",   "RESET",  "SHOW",
     "USE",     "LOCK",    "UNLOCK",  "CREATE",     "ALTER",    "DROP",      "TRUNCATE", "GRANT", "REVOKE", "COPY",
     "LOAD",    "PREPARE", "EXECUTE", "DEALLOCATE", "DISCARD",  "DECLARE",   "FETCH",    "CLOSE", "DO",     "EXPLAIN",
     "ANALYZE", "VACUUM",  "REFRESH", "LISTEN",     "NOTIFY",   "VALUES",    "TABLE",    "XA"});
constexpr std::string_view kWordLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_$";
constexpr std::string_view kSigns = "(),.;*=<>!+-/%|&^~@:[]?#";
constexpr auto kNone = std::string_view::npos;

// Where it is not sure how far a literal goes, it stops.
class Masker {
 public:
  Masker(std::string_view statement, Dialect dialect) : rest_(statement), dialect_(dialect) {}

  std::string mask(bool is_whole) && {
    while (!rest_.empty() && masked_.size() < kLongestStatement && take_token()) {
    }
    while (masked_.ends_with(' ') || masked_.ends_with(';') || masked_.ends_with(',')) masked_.pop_back();
    return is_whole && rest_.empty() ? masked_ : masked_ + " ...";
  }

 private:
  bool take_token() {
    const char first = rest_.front();
    const bool is_mysql = dialect_ == Dialect::mysql;
    if (static_cast<unsigned char>(first) <= ' ') return skip(1, " ");
    if (rest_.starts_with("/*")) return rest_.find("/*", 2) > rest_.find("*/", 2) && skip_past("*/", 2, " ");
    if (rest_.starts_with("--") || (is_mysql && first == '#')) return take_line_comment();
    if (first == '\'' || (is_mysql && first == '"')) return take_string(first);
    if (first == '"' || first == '`') return take_quoted_name(first);
    if (kWordLetters.find(first) != kNone) return take_word();
    return kSigns.find(first) != kNone && skip(1, rest_.substr(0, 1));
  }

  // MySQL takes "--1" for arithmetic.
  bool take_line_comment() {
    const bool is_sure = dialect_ == Dialect::postgres || rest_.starts_with('#') || rest_.starts_with("-- ");
    return is_sure && skip(std::min(rest_.find('\n'), rest_.size()), " ");
  }

  // Whether a backslash escapes a quote depends on the server's settings.
  bool take_string(char quote) {
    const std::size_t end = rest_.find(quote, 1);
    const bool is_sure = end != kNone && rest_[end - 1] != '\\';
    return skip(is_sure ? end + 1 : 0, "?") && is_sure;
  }

  bool take_quoted_name(char quote) {
    const std::size_t end = rest_.find(quote, 1);
    return end != kNone && consists_of(rest_.substr(1, end - 1), kWordLetters, " -") &&
           skip(end + 1, rest_.substr(0, end + 1));
  }

  bool take_word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of(kWordLetters));
    if (word.starts_with('$') && !consists_of(word.substr(1), kDigits)) {
      const std::size_t tag = word.find('$', 1);
      return tag != kNone && skip_past(word.substr(0, tag + 1), tag + 1, "?");
    }
    const std::string capitals = in_capitals(std::string{word});
    const bool is_value =
        word.starts_with('$') || kDigits.find(word.front()) != kNone || capitals == "TRUE" || capitals == "FALSE";
    return skip(word.size(), is_value ? "?" : word);
  }

  bool skip_past(std::string_view end, std::size_t from, std::string_view shown) {
    const std::size_t place = rest_.find(end, from);
    return place != kNone && skip(place + end.size(), shown);
  }

  bool skip(std::size_t length, std::string_view shown) {
    if (shown != " " || !masked_.ends_with(' ')) masked_ += shown;
    rest_.remove_prefix(length);
    shorten("??", "?");
    shorten("?.?", "?");
    for (const std::string_view list : {"?,?", "?, ?", "?,-?", "?, -?"}) shorten(list, "?");
    for (const std::string_view rows : {"(?),(?)", "(?), (?)"}) shorten(rows, "(?)");
    return true;
  }

  void shorten(std::string_view end, std::string_view to) {
    if (masked_.ends_with(end)) masked_.replace(masked_.size() - end.size(), end.size(), to);
  }

  std::string_view rest_;
  Dialect dialect_;
  std::string masked_;
};

}  // namespace

std::string mask_statement(std::string_view statement, Dialect dialect, bool is_whole) {
  const std::size_t length = std::min(statement.find_first_not_of(kWordLetters), statement.size());
  if (length == statement.size() && !is_whole) return {};
  std::string verb = in_capitals(std::string{statement.substr(0, length)});
  if (std::ranges::count(kVerbsOfRows, verb) > 0)
    return verb + Masker{statement.substr(length), dialect}.mask(is_whole);
  return std::ranges::count(kOtherVerbs, verb) > 0 ? verb : "";
}

}  // namespace whylag::calls
