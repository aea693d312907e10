#pragma once

#include "analysis/tasks/links.h"
#include "analysis/tasks/pool_clock.h"

namespace whylag::analysis {

// What a span of a thread that works for a pool means for its records. `waker` is null if nothing is known of one.
Stake stake_of(const ThreadSpan& span, const ThreadLinks& thread, const ThreadLinks* waker, const Context& context);

}  // namespace whylag::analysis
