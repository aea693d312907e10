#include "protocols/mongodb/mongodb_reader.h"

#include "protocols/calls/names.h"

namespace whylag::calls {

Reading MongodbReader::read(const Excerpt& excerpt) {
  if (!excerpt.is_request) {
    const bool is_code = excerpt.bytes.size() == sizeof(std::uint32_t);
    return {.error = is_code ? std::to_string(value_in<std::uint32_t>(excerpt.bytes, 0)) : ""};
  }
  const std::string text = text_of(excerpt.bytes);
  std::string_view rest = text;
  const std::string command{take_until(rest, '\0').value_or("")};
  const auto collection = take_until(rest, '\0');
  if (!consists_of(command, kLetters)) return {};
  return {collection ? command + " " + std::string{is_plain_name(*collection) ? *collection : "*"} : command};
}

}  // namespace whylag::calls
