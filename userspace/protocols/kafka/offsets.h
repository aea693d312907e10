// OffsetCommit, TxnOffsetCommit, OffsetFetch and ListOffsets.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocols/kafka/protocol.h"
#include "whylag/kafka_facts.h"

namespace whylag::kafka {

struct GroupOffsets {
  std::string group;
  std::vector<PartitionOffset> offsets;
};

using PartitionErrors = std::map<TopicPartition, ErrorCode>;

GroupOffsets read_offset_commit_request(WireReader& in, int version);
PartitionErrors read_offset_commit_response(WireReader& in, int version);

GroupOffsets read_txn_offset_commit_request(WireReader& in, int version);
PartitionErrors read_txn_offset_commit_response(WireReader& in, int version);

// The partitions whose end a consumer asks for.
std::vector<TopicPartition> read_list_offsets_request(WireReader& in, int version);
// Leaves out the partitions that have an error or no offset.
std::vector<PartitionOffset> read_list_offsets_response(WireReader& in, int version);

// The group, which from version 8 is in the response instead.
std::string read_offset_fetch_request(WireReader& in, int version);
// Leaves out the partitions that have an error or no commit.
std::vector<GroupOffsets> read_offset_fetch_response(WireReader& in, int version);

}  // namespace whylag::kafka
