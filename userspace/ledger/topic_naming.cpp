#include "ledger/topic_naming.h"

#include <algorithm>
#include <set>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostPairs = 10'000;

// A commit never passes what has been fetched. It trails the first fetch that was seen only if the consumer is behind,
// which says nothing of which topic it is.
bool fits(const std::string& id, const std::vector<PartitionOffset>& commits, const PartitionLogs& logs,
          bool may_trail) {
  bool has_fitted = false;
  for (const auto& [partition, offset] : commits) {
    const PartitionLog* log = logs.find({id, partition.partition});
    if (log == nullptr || !log->requested) continue;
    const Offset fetched = std::max(log->requested->offset, log->end ? log->end->offset : 0);
    if (offset > fetched || (!may_trail && offset < log->first_requested)) return false;
    has_fitted = true;
  }
  return has_fitted;
}

// A partition's end only rises, so what the broker said lies between what the wire showed before and after.
bool fits(const std::string& id, const std::set<std::int32_t>& numbers, const std::vector<LookedUp::Partition>& found,
          Instant asked, const PartitionLogs& logs) {
  const auto agrees = [&](const LookedUp::Partition& each) {
    const PartitionLog* log = logs.find({id, each.partition.partition});
    if (log == nullptr || !each.end) return true;
    if (log->first_end && log->first_end->time <= asked && *each.end < log->first_end->offset) return false;
    return !log->end || log->end->time <= asked || each.committed <= log->end->offset;
  };
  const auto is_wanted = [&](const LookedUp::Partition& each) { return numbers.contains(each.partition.partition); };
  return std::ranges::any_of(found, is_wanted) && std::ranges::all_of(found, agrees);
}

bool lacks_id(const TopicPartition& partition, const PartitionLogs& logs) {
  const PartitionLog* log = logs.find(partition);
  const bool is_fetched_by_name = log != nullptr && log->requested;
  return !is_topic_id(partition.topic) && !logs.has_id(partition.topic) && !is_fetched_by_name;
}

std::vector<TopicNamed> certain_of(const std::vector<TopicNamed>& fitting) {
  std::vector<TopicNamed> certain;
  std::ranges::copy_if(fitting, std::back_inserter(certain), [&](const TopicNamed& pair) {
    return std::ranges::count(fitting, pair.id, &TopicNamed::id) == 1 &&
           std::ranges::count(fitting, pair.name, &TopicNamed::name) == 1;
  });
  return certain;
}

}  // namespace

std::vector<TopicNamed> infer_topic_names(const std::vector<PartitionOffset>& commits, const PartitionLogs& logs,
                                          const std::function<bool(const std::string&)>& is_own_client) {
  std::set<std::string> ids;
  for (const auto& [partition, log] : logs.all()) {
    if (is_topic_id(partition.topic) && is_own_client(log.client_id)) ids.insert(partition.topic);
  }
  std::map<std::string, std::vector<PartitionOffset>> by_name;
  for (const PartitionOffset& commit : commits) {
    if (lacks_id(commit.partition, logs)) by_name[commit.partition.topic].push_back(commit);
  }
  if (ids.size() * by_name.size() > kMostPairs) return {};

  std::vector<TopicNamed> fitting;
  for (const auto& [name, offsets] : by_name) {
    for (const std::string& id : ids) {
      if (fits(id, offsets, logs, ids.size() == 1 && by_name.size() == 1)) fitting.push_back({id, name});
    }
  }
  return certain_of(fitting);
}

std::optional<TopicNamed> infer_topic_name(const Fetching& fetching, const std::set<TopicPartition>& assignment,
                                           const PartitionLogs& logs) {
  std::set<std::string> ids;
  for (const PartitionOffset& asked : fetching.offsets) {
    if (is_topic_id(logs.named(asked.partition).topic)) ids.insert(asked.partition.topic);
  }
  if (ids.size() != 1) return std::nullopt;
  std::set<std::string> names;
  for (const TopicPartition& partition : assignment) {
    if (lacks_id(partition, logs)) names.insert(partition.topic);
  }
  const auto is_assigned = [&](const PartitionOffset& asked) {
    return asked.partition.topic != *ids.begin() || assignment.contains({*names.begin(), asked.partition.partition});
  };
  if (names.size() != 1 || !std::ranges::all_of(fetching.offsets, is_assigned)) return std::nullopt;
  return TopicNamed{*ids.begin(), *names.begin()};
}

std::optional<TopicNamed> infer_topic_name(const RecordTaken& taken, const PartitionLogs& logs) {
  if (!taken.timestamp || !lacks_id(taken.partition, logs)) return std::nullopt;
  std::vector<TopicNamed> fitting;
  for (auto log = logs.all().lower_bound({std::string{kTopicIdPrefix}, 0});
       log != logs.all().end() && is_topic_id(log->first.topic); ++log) {
    const FetchedRecord* fetched =
        log->first.partition == taken.partition.partition ? log->second.record_at(taken.offset) : nullptr;
    if (fetched != nullptr && fetched->timestamp == taken.timestamp)
      fitting.push_back({log->first.topic, taken.partition.topic});
  }
  return fitting.size() == 1 ? std::optional{fitting.front()} : std::nullopt;
}

std::vector<TopicNamed> infer_topic_names(const LookedUp& found, const std::vector<TopicPartition>& own,
                                          const PartitionLogs& logs) {
  std::map<std::string, std::set<std::int32_t>> ids;
  for (const TopicPartition& partition : own) {
    if (is_topic_id(partition.topic)) ids[partition.topic].insert(partition.partition);
  }
  std::map<std::string, std::vector<LookedUp::Partition>> by_name;
  for (const LookedUp::Partition& each : found.partitions) {
    if (lacks_id(each.partition, logs)) by_name[each.partition.topic].push_back(each);
  }
  if (ids.size() * by_name.size() > kMostPairs) return {};

  std::vector<TopicNamed> fitting;
  for (const auto& [name, partitions] : by_name) {
    for (const auto& [id, numbers] : ids) {
      if (fits(id, numbers, partitions, found.asked, logs)) fitting.push_back({id, name});
    }
  }
  return certain_of(fitting);
}

}  // namespace whylag::ledger
