#include "protocols/kafka/protocol.h"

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
    case 1: return "OFFSET_OUT_OF_RANGE";
    case 2: return "CORRUPT_MESSAGE";
    case 3: return "UNKNOWN_TOPIC_OR_PARTITION";
    case 4: return "INVALID_FETCH_SIZE";
    case 5: return "LEADER_NOT_AVAILABLE";
    case 6: return "NOT_LEADER_OR_FOLLOWER";
    case 7: return "REQUEST_TIMED_OUT";
    case 8: return "BROKER_NOT_AVAILABLE";
    case 9: return "REPLICA_NOT_AVAILABLE";
    case 10: return "MESSAGE_TOO_LARGE";
    case 12: return "OFFSET_METADATA_TOO_LARGE";
    case 13: return "NETWORK_EXCEPTION";
    case 14: return "COORDINATOR_LOAD_IN_PROGRESS";
    case 15: return "COORDINATOR_NOT_AVAILABLE";
    case 16: return "NOT_COORDINATOR";
    case 17: return "INVALID_TOPIC_EXCEPTION";
    case 22: return "ILLEGAL_GENERATION";
    case 24: return "INVALID_GROUP_ID";
    case 25: return "UNKNOWN_MEMBER_ID";
    case 27: return "REBALANCE_IN_PROGRESS";
    case 28: return "INVALID_COMMIT_OFFSET_SIZE";
    case 29: return "TOPIC_AUTHORIZATION_FAILED";
    case 30: return "GROUP_AUTHORIZATION_FAILED";
    case 31: return "CLUSTER_AUTHORIZATION_FAILED";
    case 35: return "UNSUPPORTED_VERSION";
    case 37: return "INVALID_PARTITIONS";
    case 38: return "INVALID_REPLICATION_FACTOR";
    case 42: return "INVALID_REQUEST";
    case 43: return "UNSUPPORTED_FOR_MESSAGE_FORMAT";
    case 44: return "POLICY_VIOLATION";
    case 47: return "INVALID_PRODUCER_EPOCH";
    case 48: return "INVALID_TXN_STATE";
    case 51: return "CONCURRENT_TRANSACTIONS";
    case 53: return "TRANSACTIONAL_ID_AUTHORIZATION_FAILED";
    case 56: return "KAFKA_STORAGE_ERROR";
    case 69: return "GROUP_ID_NOT_FOUND";
    case 70: return "FETCH_SESSION_ID_NOT_FOUND";
    case 71: return "INVALID_FETCH_SESSION_EPOCH";
    case 72: return "LISTENER_NOT_FOUND";
    case 74: return "FENCED_LEADER_EPOCH";
    case 75: return "UNKNOWN_LEADER_EPOCH";
    case 76: return "UNSUPPORTED_COMPRESSION_TYPE";
    case 78: return "OFFSET_NOT_AVAILABLE";
    case 82: return "FENCED_INSTANCE_ID";
    case 89: return "THROTTLING_QUOTA_EXCEEDED";
    case 90: return "PRODUCER_FENCED";
    case 100: return "UNKNOWN_TOPIC_ID";
    case 103: return "INCONSISTENT_TOPIC_ID";
    case 104: return "INCONSISTENT_CLUSTER_ID";
    case 106: return "FETCH_SESSION_TOPIC_ID_ERROR";
    case 109: return "OFFSET_MOVED_TO_TIERED_STORAGE";
    case 110: return "FENCED_MEMBER_EPOCH";
    case 113: return "STALE_MEMBER_EPOCH";
    case 120: return "TRANSACTION_ABORTABLE";
    case 129: return "REBOOTSTRAP_REQUIRED";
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
