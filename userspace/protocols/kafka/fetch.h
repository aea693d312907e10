#pragma once

#include <vector>

#include "protocols/kafka/protocol.h"
#include "whylag/kafka_facts.h"

namespace whylag::kafka {

struct FetchRequest {
  bool from_replica = false;
  bool read_committed = false;
  std::chrono::milliseconds max_wait{};
  std::int32_t min_bytes = 1;
  std::int32_t session_epoch = -1;  // 0 opens a session, and -1 uses none
  std::vector<PartitionOffset> offsets;
  std::vector<TopicPartition> forgotten;
};

struct AbortedTransaction {
  std::int64_t producer_id = 0;
  Offset first_offset = 0;
};

// Whether a response's records are to be opened, are to be summarised, or were summarised by the kernel.
enum class RecordsForm : std::uint8_t { open, summarise, summarised };

struct FetchedPartition {
  TopicPartition partition;
  ErrorCode error = ErrorCode::none;
  Offset high_watermark = 0;
  Offset last_stable_offset = -1;
  std::vector<AbortedTransaction> aborted;
  Bytes records;
  RecordsForm form = RecordsForm::open;
};

struct FetchResponse {
  std::chrono::milliseconds throttle{};
  ErrorCode error = ErrorCode::none;
  std::vector<FetchedPartition> partitions;
};

FetchRequest read_fetch_request(WireReader& in, int version);
FetchResponse read_fetch_response(WireReader& in, int version, RecordsForm form = RecordsForm::open);

}  // namespace whylag::kafka
