#include "protocols/sql/statements.h"

namespace whylag::calls {
namespace {

constexpr std::size_t kMostPrepared = 1024;
constexpr std::size_t kWeightOfAnEntry = 80;
constexpr std::size_t kHeaderBytes = 5;

bool is_preamble(std::string_view statement) {
  return statement == "BEGIN" || statement == "START" || statement == "SET" || statement == "SAVEPOINT" ||
         statement == "DEALLOCATE";
}

}  // namespace

std::string Statements::read_request(const Excerpt& request) {
  // A request that was missed may have prepared another in its place.
  if (std::exchange(sequence_, request.sequence) + 1 != request.sequence) prepare(unnamed_, {});
  const std::string text = text_of(request.bytes);
  std::optional<std::string> chosen;
  for (std::string_view rest = text; rest.size() >= kHeaderBytes;) {
    const char type = rest.front();
    const auto number = value_in<std::uint32_t>(request.bytes, text.size() - rest.size() + 1);
    rest.remove_prefix(kHeaderBytes);
    const auto whole = type == 'B' ? "" : take_until(rest, '\0');
    std::string statement =
        type == 'B' ? prepared(number) : mask_statement(whole.value_or(rest), dialect_, whole.has_value());
    if (type == 'P') prepare(number == 0 ? unnamed_ : number, statement);
    if (!chosen || is_preamble(*chosen)) chosen = std::move(statement);
    if (!whole) break;
  }
  return chosen && !(request.is_cut && is_preamble(*chosen)) ? *chosen : "";
}

void Statements::name_last(std::uint32_t number, const Excerpt& reply) {
  prepare(number, reply.sequence == sequence_ ? prepared(unnamed_) : "");
}

void Statements::prepare(std::uint32_t number, std::string statement) {
  const bool is_full = prepared_.size() >= kMostPrepared && !prepared_.contains(number);
  if (const auto old = prepared_.extract(is_full ? prepared_.begin()->first : number))
    weight_ -= kWeightOfAnEntry + old.mapped().size();
  if (statement.empty()) return;
  weight_ += kWeightOfAnEntry + statement.size();
  prepared_[number] = std::move(statement);
}

std::string Statements::prepared(std::uint32_t number) const {
  const auto found = prepared_.find(number);
  return found == prepared_.end() ? "" : found->second;
}

std::string sqlstate_in(const Excerpt& reply) {
  const std::string text = text_of(reply.bytes);
  return text.size() == 6 && text.starts_with('E') && consists_of(text, kCapitals, kDigits) ? text.substr(1) : "";
}

}  // namespace whylag::calls
