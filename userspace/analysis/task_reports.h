#pragma once

#include "analysis/ownership.h"

namespace whylag::analysis {

// Adds what the runtime has shown of a consumer's tasks to its report for the period that ends now: their names, the
// stalls of those that stand still, and the stacks of its slow work.
void report_tasks(const Observations& observed, const Consumer& consumer, Instant now, ConsumerReport& report);

}  // namespace whylag::analysis
