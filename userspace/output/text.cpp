#include "output/formats.h"
#include "output/sections.h"

namespace whylag::output {

std::string to_text(const Report& report) {
  constexpr std::size_t kWidth = 100;
  constexpr std::size_t kMostRows = 10;
  Page page{kWidth, kMostRows};
  if (report.consumers.empty()) {
    page.line("No Kafka consumer was found in {}.", show(report.length));
    for (const Note& note : report.probe.notes) page.paragraph("NOTE", note.message);
  }
  for (const ConsumerReport& consumer : report.consumers) {
    if (!page.lines().empty()) {
      page.line("");
      page.line("{:-<{}}", "", kWidth);
    }
    print_verdict(page, consumer, report.length);
    print_handler_time(page, consumer);
    print_tasks(page, consumer);
    print_slow_work(page, consumer);
    print_partitions(page, consumer.partitions);
    print_rebalances(page, consumer.rebalances, report.start);
    print_closing(page, consumer, report.probe);
  }
  return page.text();
}

}  // namespace whylag::output
