#include "output/board.h"

#include "output/formats.h"
#include "output/phrases.h"
#include "output/sections.h"

namespace whylag::output {

namespace {

constexpr std::size_t kMostBoardRows = 200;
constexpr std::size_t kFixedColumns = 42;

std::string row_of(std::size_t width, const std::array<std::string, 6>& cells) {
  const std::size_t room = Page{width, 0}.room_beside(kFixedColumns);
  const std::size_t group = room * 2 / 5;
  return fmt::format("{:<12}{:<{}} {:>7} {:>9} {:>7}  {}", cells[0], fitted(cells[1], group), group, cells[2], cells[3],
                     cells[4], printable(cells[5]));
}

std::string p99_of(const ConsumerReport& consumer) {
  if (!consumer.latency) return "?";
  const Estimate& p99 = consumer.latency->p99;
  return p99.is_known() ? show(p99.value) : ">" + show(p99.least);
}

BoardRow make_row(const ConsumerReport& consumer, const Report& report, std::size_t width) {
  const Verdict& verdict = consumer.verdict;
  const std::string pid = std::to_string(static_cast<std::uint32_t>(consumer.pid));
  const std::string group = consumer.group.value_or("(no group)");
  const std::string cause = verdict.cause ? label_of({*verdict.cause, verdict.target}) : "";
  Page summary{width, kMostBoardRows};
  summary.paragraph(in_capitals(verdict.state), verdict.summary);
  if (!verdict.advice.empty()) summary.paragraph("NEXT", verdict.advice);

  std::vector pages(kTabs.size(), Page{width, kMostBoardRows});
  for (Page& page : pages) print_verdict(page, consumer, report.length);
  print_handler_time(pages[0], consumer);
  print_tasks(pages[0], consumer);
  print_closing(pages[0], consumer, report.probe);
  print_partitions(pages[1], consumer.partitions);
  print_rebalances(pages[1], consumer.rebalances, report.start);
  print_slow_work(pages[2], consumer);
  if (consumer.slow_work.empty()) pages[2].line("No record was slow.");
  return {pid + "/" + printable(group),
          verdict.state,
          row_of(width, {in_capitals(verdict.state), group, pid, lag_of(consumer.partitions), p99_of(consumer), cause}),
          summary.lines(),
          {pages[0].lines(), pages[1].lines(), pages[2].lines()}};
}

}  // namespace

Board make_board(const Report& report, std::size_t width) {
  const std::string end = to_iso8601(report.start.to_wall(report.start.monotonic + report.length)).substr(11, 8);
  Board board{fmt::format("whylag   {} in the {} to {} UTC", show_count(report.consumers.size(), "consumer"),
                          show(report.length), end),
              row_of(width, {"STATE", "GROUP", "PID", "LAG", "P99", "CAUSE"}),
              {}};
  for (const ConsumerReport& consumer : report.consumers) board.rows.push_back(make_row(consumer, report, width));
  return board;
}

}  // namespace whylag::output
