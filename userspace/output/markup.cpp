#include "output/markup.h"

#include "output/phrases.h"
#include "output/printable.h"
#include "output/style.h"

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

Markup box_of(const Verdict& verdict) {
  Markup box;
  box.add(R"(<div class="verdict" data-state="{}"><p><b class="state">{}</b> {}</p>)", name_of(verdict.state),
          in_capitals(verdict.state), verdict.summary);
  if (!verdict.advice.empty()) box.add("<p><b>Next:</b> {}</p>", verdict.advice);
  return box.add("</div>");
}

std::string document_of(const std::string& title, const Markup& body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>{}</style>{}{}</body></html>
)",
                     kStyleSheet, Markup{}.add("<title>{0}</title></head><body><h1>{0}</h1>", title).text(),
                     body.text());
}

}  // namespace whylag::output
