// Several daemons' reports, and what they say together of each group. docs/fleet.md describes each field.
#pragma once

#include "whylag/report.h"

namespace whylag {

// The times of a fleet are by each node's own wall clock.
struct MemberRebalance {
  WallTime start;
  Duration time{};
  Duration paused{};
  Trigger trigger = Trigger::unknown;
  bool is_trigger_inferred = false;
  std::string reason = {};
};

struct MemberPeer {
  CauseTime calls;
  std::optional<Duration> p99 = {};  // of its slowest operation
  Duration network{};
  bool has_errors = false;
};

// What merging needs of one consumer in a node's report.
struct Member {
  std::string node;
  std::string id;
  std::string name;  // for people: its pod or its process, and its node
  std::optional<std::string> group;
  Place place;
  Verdict verdict;
  std::optional<ProcessExited> exit;
  WallTime last_seen;  // its exit, or the end of its node's window
  std::uint64_t records = 0;
  std::optional<Duration> p99;
  std::vector<PartitionLag> partitions;
  std::vector<MemberRebalance> rebalances;
  std::vector<MemberPeer> peers;
  std::string packed_json;  // all of it, as the node gave it, in a zstd frame
  std::size_t json_size = 0;
};

struct Node {
  std::string name;
  std::string error = {};  // why its answer is missing, or is not to be trusted
  WallTime time = {};
  std::vector<Member> members = {};
};

struct GroupPartition {
  PartitionLag lag;
  const Member* owner = nullptr;
  const Member* last_owner = nullptr;  // that has exited, if it has no owner
};

struct GroupRebalance {
  WallTime start;
  const Member* set_off_by = nullptr;
  Trigger trigger = Trigger::unknown;
  bool is_trigger_inferred = false;
  std::string reason = {};
  bool is_by_exit = false;
  std::size_t others = 0;  // members that took part
  Duration others_paused{};
  Duration longest_pause{};
};

// What the late members have in common, and those that keep up do not.
struct Trait {
  enum class Kind : std::uint8_t { node, revision, partition };

  Kind kind = Kind::node;
  std::string value;
  std::string evidence;
};
template <>
inline constexpr auto kNames<Trait::Kind> = names("node", "revision", "partition");

struct Group {
  std::optional<std::string> name;
  Verdict verdict;
  std::vector<const Member*> members;  // worst first, and those that have exited last
  std::vector<GroupPartition> partitions;
  std::vector<GroupRebalance> rebalances;
  std::vector<const Member*> odd_ones;
  std::vector<Trait> follows;
};

// Its groups point into its nodes, so it can be moved and not copied.
struct Fleet {
  std::unique_ptr<const std::vector<Node>> nodes;
  std::vector<Group> groups;  // worst first
};

}  // namespace whylag
