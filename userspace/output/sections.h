// The parts of the text report, which the live view shows too.
#pragma once

#include "output/page.h"
#include "whylag/report.h"

namespace whylag::output {

void print_verdict(Page& page, const ConsumerReport& consumer, Duration window);
void print_handler_time(Page& page, const ConsumerReport& consumer);
void print_tasks(Page& page, const ConsumerReport& consumer);
void print_slow_work(Page& page, const ConsumerReport& consumer);
void print_partitions(Page& page, std::vector<PartitionLag> partitions);
void print_rebalances(Page& page, const std::vector<Rebalance>& rebalances, const Clocks& clocks);
// Latency, the next step, notes and coverage.
void print_closing(Page& page, const ConsumerReport& consumer, const ProbeHealth& probe);

}  // namespace whylag::output
