#pragma once

#include "analysis/waits/call_tracker.h"

namespace whylag::analysis {

// A client that heartbeats only between records, as KafkaJS does, falls silent when its handler hangs, and an awaiting
// handler has no stack. What is left to see is one peer's unanswered request, and two connections to another port, for
// the coordinator and for fetches, that were in use until just then and never since. Returns that request.
std::optional<Call> find_call_that_silenced(const CallTracker& calls, const Reasons& reasons);

}  // namespace whylag::analysis
