#pragma once

#include "whylag/packed_trace_id.h"

namespace whylag::kafka {

struct TraceContext {
  PackedTraceId id;
  SpanId span{};
};

// From a record's headers, in Kafka's encoding from their count on. They may be cut short.
// A 64-bit ID is padded to 128 bits, as OpenTelemetry does. SkyWalking's is no number, and keeps its dots.
TraceContext find_trace_context(Bytes encoded_headers);

}  // namespace whylag::kafka
