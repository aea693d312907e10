#pragma once

#include <vector>

#include "protocols/kafka/protocol.h"
#include "whylag/kafka_facts.h"

namespace whylag::kafka {

struct MetadataResponse {
  std::vector<TopicNamed> names;  // of the topics that have both an ID and a name
  std::vector<TopicDescribed> topics;
};

MetadataResponse read_metadata_response(WireReader& in, int version);

}  // namespace whylag::kafka
