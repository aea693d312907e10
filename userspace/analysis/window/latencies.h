#pragma once

#include "whylag/report.h"

namespace whylag::analysis {

// Of that many records, each of which took the whole time.
void add_latency(Heatmap& heatmap, Interval time, std::uint64_t records);
void add_totals(TopicTotals& totals, const TopicTotals& more);
// They have the same origin.
void add_heatmap(Heatmap& heatmap, Heatmap more);
// Doubles the columns' width until there are no more than that.
void narrow(Heatmap& heatmap, std::int64_t most_columns);

// Sets the percentiles, the stages and the late time from the report's totals. `causes` are means per record.
void summarise_latency(ConsumerReport& report, Causes causes, Heatmap heatmap);

// Largest first. The counts add.
Causes weighted_sum(const Causes& some, double weight, const Causes& more, double weight_of_more);

}  // namespace whylag::analysis
