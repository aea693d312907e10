#include "kafka/protocol.h"

#include <string_view>

#include "whylag/kafka_facts.h"

namespace whylag::kafka {

std::optional<Versions> versions_of(Api api) {
  switch (api) {
    case Api::fetch: return Versions{0, 18, 12};
    case Api::list_offsets: return Versions{0, 11, 6};
    case Api::api_versions: return Versions{0, 5, 3};
    case Api::txn_offset_commit: return Versions{0, 6, 3};
    case Api::consumer_group_heartbeat:
    case Api::share_group_heartbeat:
    case Api::streams_group_heartbeat: return Versions{0, 1, 0};
    case Api::metadata: return Versions{0, 13, 9};
    case Api::offset_commit: return Versions{0, 10, 8};
    case Api::offset_fetch: return Versions{0, 10, 6};
    case Api::join_group: return Versions{0, 9, 6};
    case Api::heartbeat: return Versions{0, 4, 4};
    case Api::leave_group:
    case Api::sync_group: return Versions{0, 5, 4};
  }
  return std::nullopt;
}

std::string name_of(ErrorCode error) {
  switch (static_cast<int>(error)) {
    case -1: return "UNKNOWN_SERVER_ERROR";
    case 3: return "UNKNOWN_TOPIC_OR_PARTITION";
    case 7: return "REQUEST_TIMED_OUT";
    case 12: return "OFFSET_METADATA_TOO_LARGE";
    case 14: return "COORDINATOR_LOAD_IN_PROGRESS";
    case 15: return "COORDINATOR_NOT_AVAILABLE";
    case 16: return "NOT_COORDINATOR";
    case 22: return "ILLEGAL_GENERATION";
    case 24: return "INVALID_GROUP_ID";
    case 25: return "UNKNOWN_MEMBER_ID";
    case 27: return "REBALANCE_IN_PROGRESS";
    case 28: return "INVALID_COMMIT_OFFSET_SIZE";
    case 29: return "TOPIC_AUTHORIZATION_FAILED";
    case 30: return "GROUP_AUTHORIZATION_FAILED";
    case 47: return "INVALID_PRODUCER_EPOCH";
    case 48: return "INVALID_TXN_STATE";
    case 51: return "CONCURRENT_TRANSACTIONS";
    case 53: return "TRANSACTIONAL_ID_AUTHORIZATION_FAILED";
    case 69: return "GROUP_ID_NOT_FOUND";
    case 82: return "FENCED_INSTANCE_ID";
    case 90: return "PRODUCER_FENCED";
    case 100: return "UNKNOWN_TOPIC_ID";
    case 110: return "FENCED_MEMBER_EPOCH";
    case 113: return "STALE_MEMBER_EPOCH";
    case 120: return "TRANSACTION_ABORTABLE";
    default: return "ERROR_" + std::to_string(static_cast<int>(error));
  }
}

std::string spell_topic_id(const TopicId& id) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text{kTopicIdPrefix};
  unsigned bits = 0;
  unsigned bit_count = 0;
  for (const std::uint8_t byte : id) {
    bits = bits << 8U | byte;
    for (bit_count += 8; bit_count >= 6; bit_count -= 6) text += kDigits[(bits >> (bit_count - 6)) & 63U];
  }
  return text + kDigits[(bits << (6 - bit_count)) & 63U];
}

}  // namespace whylag::kafka
