#include "ledger/partition_logs.h"

#include <algorithm>
#include <limits>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostTopicNames = 50'000;

const FetchedRecord* first_record_from(const FetchedBatch& batch, Offset offset) {
  const auto record = std::ranges::lower_bound(batch.records, offset, {}, &FetchedRecord::offset);
  return record == batch.records.end() ? nullptr : &*record;
}

}  // namespace

const PartitionLog::Batch* PartitionLog::batch_at(Offset offset) const {
  const auto batch =
      std::ranges::lower_bound(batches, offset, {}, [](const Batch& kept) { return kept.content.last_offset; });
  return batch != batches.end() && batch->content.first_offset <= offset ? &*batch : nullptr;
}

const FetchedRecord* PartitionLog::record_at(Offset offset) const {
  const Batch* batch = batch_at(offset);
  const FetchedRecord* record =
      batch == nullptr || !batch->content.opened ? nullptr : first_record_from(batch->content, offset);
  return record != nullptr && record->offset == offset ? record : nullptr;
}

std::optional<WallTime> PartitionLog::timestamp_at(Offset offset) const {
  const Batch* batch = batch_at(offset);
  if (batch == nullptr) return std::nullopt;
  const auto& records = batch->content.records;
  const auto later = std::ranges::upper_bound(records, offset, {}, &FetchedRecord::offset);
  if (later == records.begin() || (batch->content.opened && std::prev(later)->offset != offset)) return std::nullopt;
  return std::prev(later)->timestamp;
}

Offset PartitionLog::next_deliverable(Offset offset) const {
  for (const Batch* batch = batch_at(offset); batch != nullptr && batch->content.opened; batch = batch_at(offset)) {
    if (const FetchedRecord* record = first_record_from(batch->content, offset)) return record->offset;
    offset = batch->content.last_offset + 1;
  }
  return offset;
}

void PartitionLogs::add(Instant time, const Fetching& fetching, const std::string& client_id) {
  for (const auto& [partition, offset] : fetching.offsets) {
    PartitionLog* log = open(partition);
    if (log == nullptr) continue;
    log->requested = {offset, time};
    log->first_requested = std::min(offset, log->first_requested.value_or(offset));
    log->client_id = client_id;
  }
}

void PartitionLogs::add(Instant time, Fetched fetched) {
  PartitionLog* log = open(fetched.partition);
  if (log == nullptr) return;
  log->end = {fetched.end, time};
  if (!log->first_end) log->first_end = log->end;
  ++answers_;
  Offset begins = std::numeric_limits<Offset>::max();
  for (FetchedBatch& batch : fetched.batches) {
    if (!batch.records.empty()) begins = std::min(begins, batch.records.front().offset);
    log->fetched_to = batch.last_offset + 1;
    // After a seek or a rebalance the client fetches the same offsets again.
    for (; !log->batches.empty() && log->batches.back().content.last_offset >= batch.first_offset;
         log->batches.pop_back()) {
      entries_ -= entries_of(log->batches.back());
    }
    if (!batch.opened || !batch.records.empty()) log->records_arrived = time;
    if (entries_ + batch.records.size() > kMostEntries / 2) batch = {batch.first_offset, batch.last_offset, {}, false};
    if (entries_ >= kMostEntries) continue;
    Offset uncounted = batch.last_offset + 1 - batch.first_offset;
    for (const FetchedRecord& record : batch.records) uncounted -= record.count;
    const bool is_dense = !batch.opened && uncounted == 0;
    log->batches.push_back({std::move(batch), time, answers_, begins, is_dense});
    entries_ += entries_of(log->batches.back());
  }
}

bool PartitionLogs::add(const TopicNamed& topic) {
  if (topic.id == topic.name || names_.size() >= kMostTopicNames || !names_.emplace(topic.id, topic.name).second)
    return false;
  names_with_ids_.insert(topic.name);
  const TopicPartition first{topic.id, std::numeric_limits<std::int32_t>::min()};
  for (auto log = logs_.lower_bound(first); log != logs_.end() && log->first.topic == topic.id;
       log = logs_.lower_bound(first)) {
    auto renamed = logs_.extract(log);
    renamed.key().topic = topic.name;
    release_before(renamed.key(), std::numeric_limits<Offset>::max());
    logs_.erase(renamed.key());
    logs_.insert(std::move(renamed));
  }
  return true;
}

void PartitionLogs::release_before(const TopicPartition& partition, Offset offset) {
  const auto log = logs_.find(partition);
  if (log == logs_.end()) return;
  for (auto& batches = log->second.batches; !batches.empty() && batches.front().content.last_offset < offset;
       batches.pop_front()) {
    entries_ -= entries_of(batches.front());
  }
}

TopicPartition PartitionLogs::named(TopicPartition partition) const {
  if (const auto name = names_.find(partition.topic); name != names_.end()) partition.topic = name->second;
  return partition;
}

const PartitionLog* PartitionLogs::find(const TopicPartition& partition) const {
  const auto log = logs_.find(partition);
  return log == logs_.end() ? nullptr : &log->second;
}

PartitionLog* PartitionLogs::open(const TopicPartition& partition) {
  TopicPartition key = named(partition);
  return logs_.size() < kMostPartitions || logs_.contains(key) ? &logs_[std::move(key)] : nullptr;
}

}  // namespace whylag::ledger
