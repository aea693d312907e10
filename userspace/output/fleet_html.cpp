#include "output/fleet_tables.h"
#include "output/formats.h"
#include "output/markup.h"
#include "output/phrases.h"
#include "whylag/units.h"

namespace whylag::output {
namespace {

void add_table(Markup& page, const Table& table) {
  constexpr std::size_t kMostTableRows = 200;
  page.add("<table><tr>");
  for (const std::string& head : table.heads) page.add("<th>{}</th>", head);
  for (const auto& row : first_of(table.rows, kMostTableRows)) {
    page.add("</tr><tr>");
    for (const std::string& cell : row) page.add("<td>{}</td>", cell);
  }
  page.add("</tr></table>");
  if (table.rows.size() > kMostTableRows)
    page.add("<p><small>and {} more, in --format json</small></p>", table.rows.size() - kMostTableRows);
}

}  // namespace

std::string fleet_to_html(const Fleet& fleet) {
  Markup page;
  for (const Node& node : *fleet.nodes) {
    if (!node.error.empty())
      page.add(R"(<p data-state="unknown"><b class="state">NODE</b> {}: {}</p>)", node.name, node.error);
  }
  for (int number = 0; const Group& group : first_of(fleet.groups, fleet.groups.size() > 1 ? fleet.groups.size() : 0)) {
    page.add(R"(<p data-state="{}"><b class="state">{}</b> <a href="#g{}">{}</a></p>)", name_of(group.verdict.state),
             in_capitals(group.verdict.state), ++number, group.name.value_or("(no group)"));
  }
  for (int number = 0; const Group& group : fleet.groups) {
    page.add("\n<section id=\"g{}\"><h2>{} <small>{}</small></h2>{}", ++number, group.name.value_or("(no group)"),
             size_of(group), box_of(group.verdict));
    for (const Table& table : tables_of(group)) add_table(page, table);
    page.add("</section>");
  }
  return document_of(fmt::format("whylag: {}; {}", show_count(fleet.groups.size(), "group"), coverage_of(fleet)), page);
}

}  // namespace whylag::output
