#include "output/fleet_tables.h"
#include "output/formats.h"
#include "output/page.h"
#include "output/phrases.h"

namespace whylag::output {
namespace {

void print_table(Page& page, const Table& table) {
  constexpr std::size_t kWidestCell = 60;
  std::vector<std::size_t> widths(table.heads.size());
  for (const auto& row : page.shown(table.rows)) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], fitted(row[i], kWidestCell).size());
  }
  const auto print = [&](const std::vector<std::string>& row) {
    std::string text;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] > 0)
        text += fmt::format("  {:<{}}", fitted(row[i], kWidestCell), std::max(widths[i], table.heads[i].size()));
    }
    page.line("{}", text);
  };
  print(table.heads);
  page.rows(table.rows, print);
}

}  // namespace

std::string fleet_to_text(const Fleet& fleet) {
  constexpr std::size_t kWidth = 100;
  constexpr std::size_t kMostRows = 20;
  Page page{kWidth, kMostRows};
  page.line("{}; {}.", show_count(fleet.groups.size(), "group"), coverage_of(fleet));
  for (const Node& node : *fleet.nodes) {
    if (!node.error.empty()) page.paragraph("NODE", node.name + ": " + node.error);
  }
  page.line("");
  for (const Group& group : fleet.groups) {
    page.line("{}   {}", group.name.value_or("(no group)"), size_of(group));
    page.paragraph(in_capitals(group.verdict.state), group.verdict.summary);
    if (!group.verdict.advice.empty()) page.paragraph("NEXT", group.verdict.advice);
    page.line("");
    if (fleet.groups.size() > 1 && group.verdict.state == State::healthy) continue;
    for (const Table& table : tables_of(group)) print_table(page, table);
  }
  return page.text();
}

}  // namespace whylag::output
