#pragma once

#include "analysis/context.h"
#include "analysis/partitions/fetches.h"
#include "analysis/work.h"

namespace whylag::analysis {

// What holds for all of a consumer's fetches.
struct FetchConditions {
  Instant throttled_until = Instant::min();
  bool is_refetching = false;
};

// When the broker had a batch that has just arrived, and why it came no sooner. `before` does not yet know of it.
Delivery explain_delivery(const FetchedBatch& batch, Instant arrived, const Fetches& before,
                          const FetchConditions& conditions, const Settings& settings);

}  // namespace whylag::analysis
