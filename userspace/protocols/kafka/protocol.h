// The APIs and error codes that whylag reads, and how messages name topics.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocols/kafka/wire_reader.h"

namespace whylag::kafka {

enum class Api : std::int16_t {
  fetch = 1,
  list_offsets = 2,
  metadata = 3,
  offset_commit = 8,
  offset_fetch = 9,
  join_group = 11,
  heartbeat = 12,
  leave_group = 13,
  sync_group = 14,
  api_versions = 18,
  txn_offset_commit = 28,
  consumer_group_heartbeat = 68,
  share_group_heartbeat = 76,
  streams_group_heartbeat = 88,
};

enum class ErrorCode : std::int16_t {
  none = 0,
  illegal_generation = 22,
  unknown_member_id = 25,
  rebalance_in_progress = 27,
  fetch_session_id_not_found = 70,
  invalid_fetch_session_epoch = 71,
  fetch_session_topic_id_error = 106,
  fenced_member_epoch = 110,
};

// Kafka's name for an error that a Fetch, a Metadata request or a commit can meet, or its number.
std::string name_of(ErrorCode error);

struct Versions {
  int oldest = 0;
  int newest = 0;
  int first_flexible = 0;
};

// Nothing for an API that is not decoded.
std::optional<Versions> versions_of(Api api);

// kTopicIdPrefix and the ID in URL-safe base64.
std::string spell_topic_id(const TopicId& id);

inline std::string read_topic(WireReader& in, bool by_id) {
  return by_id ? spell_topic_id(in.uuid()) : in.topic_name();
}

}  // namespace whylag::kafka
