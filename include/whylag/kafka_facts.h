// What the decoder learns from the wire.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "whylag/basics.h"
#include "whylag/packed_trace_id.h"

namespace whylag {

// A piece of a frame's body, as the kernel copies it. A request's body starts with its client ID.
struct Chunk {
  SocketId socket{};
  bool is_request = false;
  std::int16_t api_key = 0;
  std::int16_t api_version = 0;
  std::int32_t correlation_id = 0;
  std::int16_t client_id_length = 0;
  std::uint32_t body_length = 0;
  std::uint32_t body_offset = 0;
  std::vector<std::uint8_t> bytes;
  // In a Fetch response whose records the kernel has replaced by summaries: how much of the body the bytes stand for.
  std::optional<std::uint32_t> covers = {};
  std::string broker = {};  // ip:port

  [[nodiscard]] std::size_t covered() const { return covers.value_or(bytes.size()); }
};

// Where the wire gives a topic's ID and not its name, facts spell the ID behind this prefix, as Kafka prints it.
// No topic's name can hold a colon.
inline constexpr std::string_view kTopicIdPrefix = "id:";

inline bool is_topic_id(const std::string& topic) { return topic.starts_with(kTopicIdPrefix); }

struct PartitionOffset {
  TopicPartition partition;
  Offset offset = 0;
};

struct FetchedRecord {
  Offset offset = 0;
  std::optional<WallTime> timestamp;
  PackedTraceId trace_id;
  SpanId span_id{};
  std::uint32_t count = 1;  // in a batch that was not opened, how many records from this offset on it stands for
};

// Why records came late, where the wire shows it.
enum class Delay : std::uint8_t {
  unknown,
  fetch_min_bytes,
  fetch_backoff,
  quota,
  open_transaction,
  broker,
  producer,
  paused,
  fetch_error,
  no_answer,
  refetch,
  unowned,
  network
};

struct FetchedBatch {
  Offset first_offset = 0;
  Offset last_offset = 0;
  // Those that the application will be given: none of a control batch, an aborted one, or below the fetch offset.
  std::vector<FetchedRecord> records;
  bool opened = true;  // if not, the records are estimates, or there are none
};

// With a fetch session, all of the session's partitions that have been seen, not only those in the request.
struct Fetching {
  std::vector<PartitionOffset> offsets;
  Duration max_wait{};
  std::int32_t min_bytes = 1;
  // It reads committed records, in a session whose first answer, the only whole one, was not seen.
  bool may_hide_transaction = false;
  std::vector<TopicPartition> forgotten = {};  // by this request, from its session
  bool is_whole = true;  // not in a session whose opening was not seen, which may hold other partitions too
};

// Follows the response's Fetched facts.
struct FetchAnswered {
  Duration throttle{};
};

struct Fetched {
  TopicPartition partition;
  Offset end = 0;
  std::vector<FetchedBatch> batches;
  // Past `end` while a transaction is open under read_committed. Nothing if the broker did not state it.
  std::optional<Offset> high_watermark = {};
};

// Comes before FetchAnswered. An error of the whole response is told for each partition that was asked for, unless it
// only resets the fetch session.
struct FetchFailed {
  TopicPartition partition;
  std::string error;  // Kafka's name for it
};

// From a Metadata response, for each topic in it.
struct TopicDescribed {
  struct Partition {
    std::int32_t number = 0;
    std::string leader;  // host:port as it is advertised, or empty if there is none
  };

  std::string topic;
  std::string error;  // Kafka's name for it, or empty
  std::vector<Partition> partitions;
};

struct TopicNamed {
  std::string id;
  std::string name;
};

struct Committed {
  std::vector<PartitionOffset> offsets;
  // Read back rather than written, which a lag exporter does too.
  bool is_lookup = false;
};

struct CommitFailed {
  std::string error;  // Kafka's name for it
};

struct ClientSoftware {
  std::string name;
  std::string version;
};

enum class GroupKind : std::uint8_t { share, streams };

struct OtherGroup {
  GroupKind kind = GroupKind::share;
};

enum class RebalanceProtocol : std::uint8_t { classic, cooperative, consumer };

struct StillMember {
  std::string member;
};
struct RebalanceAnnounced {};
struct MembershipLost {};
struct LeftGroup {
  std::string reason;  // as the client states it, if it does
};

struct Joining {
  RebalanceProtocol protocol = RebalanceProtocol::classic;
  bool is_new_member = false;
  bool keeps_partitions = false;
  std::string reason;
};

struct Assigned {
  std::int32_t generation = 0;
  std::vector<TopicPartition> partitions;
  std::string member;
  bool is_lookup = false;  // says what the member has, and is no sign of a rebalance
};

struct NotDecoded {
  std::int16_t api_key = 0;
  std::int16_t api_version = 0;
};

struct KafkaFact {
  std::string client_id;
  std::optional<std::string> group;
  std::variant<Fetching, Fetched, FetchAnswered, TopicNamed, Committed, CommitFailed, StillMember, RebalanceAnnounced,
               MembershipLost, LeftGroup, Joining, Assigned, ClientSoftware, OtherGroup, NotDecoded, FetchFailed,
               TopicDescribed>
      what;
  SocketId socket{};
  std::string broker = {};  // ip:port
};

}  // namespace whylag
