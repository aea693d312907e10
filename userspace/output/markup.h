#pragma once

#include <fmt/format.h>

#include <string>
#include <type_traits>

#include "whylag/report.h"

namespace whylag::output {

// HTML or SVG. Whatever is put into it is escaped, unless that is Markup too.
class Markup {
 public:
  template <typename... Arguments>
  Markup& add(fmt::format_string<std::conditional_t<std::is_arithmetic_v<Arguments>, Arguments, std::string>...> format,
              const Arguments&... arguments) {
    text_ += fmt::format(format, escaped(arguments)...);
    return *this;
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string escaped(const Markup& markup) { return markup.text_; }
  static std::string escaped(std::string_view text);
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Number escaped(Number number) {
    return number;
  }

  std::string text_;
};

Markup box_of(const Verdict& verdict);
// One page, with no script and nothing to fetch.
std::string document_of(const std::string& title, const Markup& body);

}  // namespace whylag::output
