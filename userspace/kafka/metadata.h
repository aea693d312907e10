#pragma once

#include <vector>

#include "kafka/protocol.h"
#include "whylag/kafka_facts.h"

namespace whylag::kafka {

// The topics for which the response gives both an ID and a name.
std::vector<TopicNamed> read_metadata_response(WireReader& in, int version);

}  // namespace whylag::kafka
