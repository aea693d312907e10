#pragma once

#include "whylag/basics.h"

namespace whylag::clients {

// Whether a Node or Python process has a pure Kafka client among its packages. That is all that can show it to be a
// consumer when its traffic is encrypted.
bool has_kafka_package(Pid pid);

}  // namespace whylag::clients
