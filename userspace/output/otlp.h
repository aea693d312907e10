// Slow work as OpenTelemetry spans, in OTLP's JSON.
#pragma once

#include <random>

#include "whylag/report.h"

namespace whylag::output {

// One element of `resourceSpans`: a span for the work, and under it one for each cause. If the work is known to be
// one record's, they are in that record's trace. Otherwise they have their own, which links to the records'.
std::string to_resource_spans(const ConsumerReport& consumer, const SlowWork& work, const Clocks& clocks,
                              std::mt19937_64& random);

}  // namespace whylag::output
