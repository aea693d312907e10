#pragma once

#include "analysis/tasks/operation.h"
#include "analysis/work.h"

namespace whylag::analysis {

// Estimates when each of a worker's records was finished, given that all were by `by`. They share its operations
// evenly, in order. `usual_computing` is what a record has lately taken, if that is known.
std::vector<Work> estimate_finish_times(std::vector<Record> records, std::span<const Operation> all, Instant by,
                                        std::optional<Duration> usual_computing);

}  // namespace whylag::analysis
