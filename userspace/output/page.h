#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <vector>

#include "output/printable.h"
#include "whylag/basics.h"
#include "whylag/units.h"

namespace whylag::output {

// Every line goes through here, so nothing from outside reaches the terminal as a control code.
class Page {
 public:
  Page(std::size_t width, std::size_t most_rows) : width_(width), most_rows_(most_rows) {}

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::string text = printable(fmt::format(format, std::forward<Arguments>(arguments)...));
    text.erase(text.find_last_not_of(' ') + 1);
    lines_.push_back(std::move(text));
  }
  void paragraph(const std::string& label, const std::string& text);
  // Later lines begin under the text's first word.
  void wrapped(std::string lead, const std::string& text);

  template <typename Row>
  [[nodiscard]] std::span<const Row> shown(const std::vector<Row>& all) const {
    return first_of(all, most_rows_);
  }
  template <typename Row, typename Print>
  void rows(const std::vector<Row>& all, Print print) {
    for (const Row& row : shown(all)) print(row);
    if (all.size() > most_rows_) line("  and {} more, in --format json", show_count(all.size() - most_rows_));
    line("");
  }

  // What is left of the width beside columns of `taken`.
  [[nodiscard]] std::size_t room_beside(std::size_t taken) const {
    return std::max(width_, taken + kNarrowest) - taken;
  }
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }
  [[nodiscard]] std::string text() const { return fmt::format("{}\n", fmt::join(lines_, "\n")); }

 private:
  static constexpr std::size_t kNarrowest = 12;

  std::size_t width_;
  std::size_t most_rows_;
  std::vector<std::string> lines_;
};

// Printable, and cut at its start to at most `width` bytes.
std::string fitted(std::string_view text, std::size_t width);

}  // namespace whylag::output
