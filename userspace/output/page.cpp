#include "output/page.h"

#include <sstream>
#include <utility>

namespace whylag::output {
namespace {

constexpr std::size_t kLabelWidth = 12;

}  // namespace

void Page::paragraph(const std::string& label, const std::string& text) {
  wrapped(fmt::format("{:<{}} ", label, kLabelWidth), text);
}

void Page::wrapped(std::string lead, const std::string& text) {
  std::istringstream words{printable(text)};
  std::string row;
  for (std::string word; words >> word; row += row.empty() ? word : " " + word) {
    if (row.empty() || lead.size() + row.size() + 1 + word.size() <= width_) continue;
    line("{}{}", std::exchange(lead, std::string(lead.size(), ' ')), std::exchange(row, {}));
  }
  line("{}{}", lead, row);
}

std::string fitted(std::string_view text, std::size_t width) {
  std::string whole = printable(text);
  if (whole.size() <= width) return whole;
  std::size_t from = whole.size() - (std::max<std::size_t>(width, 3) - 3);
  while (from < whole.size() && (static_cast<unsigned char>(whole[from]) & 0xc0U) == 0x80) ++from;
  return "..." + whole.substr(from);
}

}  // namespace whylag::output
