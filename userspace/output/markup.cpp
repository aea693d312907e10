#include "output/markup.h"

#include "output/printable.h"

namespace whylag::output {

std::string Markup::escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    if (std::string_view{"&<>\"'"}.find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

}  // namespace whylag::output
