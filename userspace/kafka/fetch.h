#pragma once

#include <vector>

#include "kafka/protocol.h"
#include "whylag/kafka_facts.h"

namespace whylag::kafka {

struct FetchRequest {
  bool from_replica = false;
  bool read_committed = false;
  std::vector<PartitionOffset> offsets;
};

struct AbortedTransaction {
  std::int64_t producer_id = 0;
  Offset first_offset = 0;
};

struct FetchedPartition {
  TopicPartition partition;
  ErrorCode error = ErrorCode::none;
  Offset high_watermark = 0;
  Offset last_stable_offset = 0;
  std::vector<AbortedTransaction> aborted;
  Bytes records;
};

struct FetchResponse {
  std::vector<FetchedPartition> partitions;
};

FetchRequest read_fetch_request(WireReader& in, int version);
FetchResponse read_fetch_response(WireReader& in, int version);

}  // namespace whylag::kafka
