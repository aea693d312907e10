#pragma once

#include <functional>
#include <vector>

#include "ledger/partition_logs.h"
#include "whylag/observations.h"

namespace whylag::ledger {

// Fetches name a topic by its ID and most commits by its name, while Metadata, which gives both, may be minutes away.
// A name is given to an ID only if their offsets fit each other and nothing else.
std::vector<TopicNamed> infer_topic_names(const std::vector<PartitionOffset>& commits, const PartitionLogs& logs,
                                          const std::function<bool(const std::string& client_id)>& is_own_client);
// A fetch is for assigned partitions, so one unnamed ID and one name with no ID are the same topic.
std::optional<TopicNamed> infer_topic_name(const Fetching& fetching, const std::set<TopicPartition>& assignment,
                                           const PartitionLogs& logs);
// A record that a hook names is the one that was fetched with the same partition, offset and timestamp.
std::optional<TopicNamed> infer_topic_name(const RecordTaken& taken, const PartitionLogs& logs);

// `own` are the consumer's partitions.
std::vector<TopicNamed> infer_topic_names(const LookedUp& found, const std::vector<TopicPartition>& own,
                                          const PartitionLogs& logs);

}  // namespace whylag::ledger
