#pragma once

#include "analysis/ownership.h"

namespace whylag::analysis {

// Tells the entries of one period's journal, which are in time order, to the consumers that each belongs to.
// `has_hooks`: a librdkafka client that polled would show it.
void dispatch(std::span<const JournalEntry> entries, Interval period, bool has_hooks, const Context& context,
              const Links& links, const CallTracker& calls, Consumers& consumers);

}  // namespace whylag::analysis
