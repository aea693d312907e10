#pragma once

#include "runtimes/hotspot/heap.h"
#include "whylag/events.h"

namespace whylag::clients::java {

// The headers of a CompletedFetch's first batches, and of the one that holds the record before `position`. None if that
// is in none of them, as after a seek. Of each header only what comes before the producer's ID is read.
std::vector<BatchHeader> batches_up_to(const runtimes::hotspot::Object& fetch, Offset position);

}  // namespace whylag::clients::java
