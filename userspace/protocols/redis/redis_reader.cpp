#include "protocols/redis/redis_reader.h"

namespace whylag::calls {

Reading RedisReader::read(const Excerpt& excerpt) {
  const std::string text = text_of(excerpt.bytes);
  if (excerpt.is_request) return {consists_of(text, kLetters, "._") ? in_capitals(text) : ""};
  const std::string word = text.substr(0, text.find('\0'));
  return {.error = consists_of(word, kCapitals) ? word : ""};
}

}  // namespace whylag::calls
