#pragma once

#include "whylag/basics.h"

namespace whylag::kafka {

// The trace ID among a record's headers, in Kafka's encoding from their count on. They may be cut short.
TraceId find_trace_id(Bytes encoded_headers);

}  // namespace whylag::kafka
