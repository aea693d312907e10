#include "runtimes/letters.h"

#include <cstring>

namespace whylag::runtimes {

std::string name_from_letters(Bytes letters, std::size_t width) {
  std::string text;
  for (std::size_t at = 0; at + width <= letters.size(); at += width) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, &letters[at], width);
    if (letter < ' ' || letter > 0x10ffff || (letter >= 0xd800 && letter <= 0xdfff)) return {};
    unsigned more = 0;
    for (const std::uint32_t least : {0x80U, 0x800U, 0x10000U}) more += letter >= least ? 1 : 0;
    text += static_cast<char>(more == 0 ? letter : 0xff80U >> more | letter >> (6 * more));
    while (more-- > 0) text += static_cast<char>(0x80U | (letter >> (6 * more) & 0x3fU));
  }
  return text;
}

}  // namespace whylag::runtimes
