#pragma once

#include "whylag/basics.h"

namespace whylag::kafka {

// The trace ID among a record's headers, in Kafka's encoding from their count on. They may be cut short.
// A 64-bit ID is padded to 128 bits, as OpenTelemetry does. SkyWalking's is no number, and keeps its dots.
TraceId find_trace_id(Bytes encoded_headers);

}  // namespace whylag::kafka
