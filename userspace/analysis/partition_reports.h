#pragma once

#include "analysis/accountant.h"
#include "analysis/tasks/holding.h"

namespace whylag::analysis {

// Sets where each partition stands, with the stalls, rates and doubts that follow. The records that are late and not
// finished are added to the period.
void report_partitions(Accountant& books, const Holding& holding, bool are_handlers_seen, Instant now,
                       ConsumerReport& report);

}  // namespace whylag::analysis
