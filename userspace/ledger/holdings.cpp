#include "ledger/holdings.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostSeenRecords = 50'000;
constexpr std::size_t kMostCandidateTraceIds = 1000;

template <typename Records>
auto first_from(Records& seen, Offset offset) {
  return std::ranges::lower_bound(seen, offset, {}, [](const auto& each) { return each.offset; });
}

}  // namespace

// Until the first rest, records fetched before whylag came may be in hand, however far back.
Holdings::Partition& Holdings::open(const TopicPartition& key, Offset first) {
  const Offset floor = has_rested_ ? first : 0;
  return partitions_.try_emplace(key, Partition{floor, floor, first, first, {}, {}}).first->second;
}

void Holdings::on_fetching(const TopicPartition& partition, Offset offset) {
  Partition& known = open(partition, offset);
  // What is asked for again has been thrown away.
  if (offset < known.next) {
    std::erase_if(unfinished_,
                  [&](const Held& held) { return held.record.offset >= offset && held.record.partition == partition; });
  }
  known.next = std::max(known.next, offset);
  known.may_have_missed_fetch = false;
}

void Holdings::on_loss() {
  for (auto& [key, partition] : partitions_) partition.may_have_missed_fetch = true;
}

bool Holdings::may_hold_unseen() const {
  return std::ranges::any_of(partitions_, [](const auto& entry) { return entry.second.may_have_missed_fetch; });
}

void Holdings::on_arrival(Instant time, const RecordsArrived& arrived) {
  for (const FetchedBatch& batch : arrived.batches) {
    const Offset first = batch.records.empty() ? batch.first_offset : batch.records.front().offset;
    Partition& partition = open(arrived.partition, first);
    partition.next = batch.last_offset + 1;
    partition.first_arrived = std::min(first, partition.first_arrived.value_or(first));
    // After a seek the same offsets come again.
    partition.seen.erase(first_from(partition.seen, first), partition.seen.end());
    if (!batch.records.empty() || !batch.opened) partition.floor = std::min(partition.floor, first);
    for (const FetchedRecord& record : batch.records) {
      partition.seen.push_back({record.offset, time, std::nullopt, record.trace_id, record.span_id});
      unfinished_.push_back(
          {{arrived.partition, record.offset, record.timestamp, {}, time, batch.delay, {}, record.count, !batch.opened},
           arrived.socket,
           arrivals_++});
    }
    // A batch that could not be read at all is one record of unknown age.
    if (!batch.opened && batch.records.empty()) {
      partition.seen.push_back({batch.last_offset, time, std::nullopt, {}});
      unfinished_.push_back({{arrived.partition, batch.last_offset, {}, {}, time}, arrived.socket, arrivals_++});
    }
    while (partition.seen.size() > kMostSeenRecords / partitions_.size() + 1) partition.seen.pop_front();
  }
}

void Holdings::on_marked(const TopicPartition& fetched_as, Record record) {
  Partition& partition = open(fetched_as, record.offset);
  if (partition.first_arrived && *partition.first_arrived <= record.offset) return;
  partition.floor = std::min(partition.floor, record.offset);
  partition.next = std::max(partition.next, record.offset + 1);
  record.partition = fetched_as;
  unfinished_.push_back({std::move(record), {}, arrivals_++});
}

// Some clients commit a record, or a batch, before they hand it over. So only the commit before says what is done.
std::optional<Instant> Holdings::on_commit(const PartitionOffset& commit, bool follows_processing) {
  const auto known = partitions_.find(commit.partition);
  if (known == partitions_.end()) return std::nullopt;
  Partition& partition = known->second;
  const auto earlier = std::exchange(partition.committed, commit.offset);
  if (follows_processing && earlier && *earlier < commit.offset) partition.floor = std::max(partition.floor, *earlier);
  const auto next = first_from(partition.seen, commit.offset);
  return next == partition.seen.end() ? std::nullopt : next->finished;
}

void Holdings::on_rest() {
  has_rested_ = true;
  for (auto& [key, partition] : partitions_) partition.may_have_missed_fetch = false;
  const bool has_news =
      std::ranges::any_of(partitions_, [](const auto& entry) { return entry.second.floor != entry.second.next; });
  if (!has_news) return;
  for (auto& [key, partition] : partitions_) partition.earlier_floor = std::exchange(partition.floor, partition.next);
}

std::vector<Record> Holdings::take(Instant time, const Chooser& chosen) {
  std::vector<Record> taken;
  std::erase_if(unfinished_, [&](const Held& held) {
    if (!chosen(held)) return false;
    if (taken.empty()) last_taken_.clear();
    taken.push_back(held.record);
    last_taken_.push_back(held);
    return true;
  });
  for (const Record& record : taken) {
    const auto partition = partitions_.find(record.partition);
    if (partition == partitions_.end()) continue;
    const auto seen = first_from(partition->second.seen, record.offset);
    if (seen != partition->second.seen.end() && seen->offset == record.offset) seen->finished = time;
  }
  return taken;
}

void Holdings::prune(Instant time) {
  for (auto& [key, partition] : partitions_) {
    auto& seen = partition.seen;
    const Offset floor = std::min(partition.floor, partition.earlier_floor);
    while (!seen.empty() && seen.front().offset < floor && seen.front().finished.value_or(time) < time)
      seen.pop_front();
  }
}

void Holdings::put_back() {
  unfinished_.insert(unfinished_.begin(), last_taken_.begin(), last_taken_.end());
  last_taken_.clear();
}

TopicPartition Holdings::as_fetched(const TopicPartition& partition, const PartitionLogs& logs) const {
  const TopicPartition name = logs.named(partition);
  if (partitions_.contains(partition) && !logs.has_id(name.topic)) return partition;
  const auto found = std::ranges::find_if(partitions_, [&](const auto& entry) {
    return is_topic_id(entry.first.topic) && logs.named(entry.first) == name;
  });
  return found == partitions_.end() ? partition : found->first;
}

Floors Holdings::floors(bool or_just_finished) const {
  Floors floors;
  for (const auto& [key, partition] : partitions_) {
    floors[key] = or_just_finished ? std::min(partition.floor, partition.earlier_floor) : partition.floor;
  }
  return floors;
}

SlowWork Holdings::candidates(const Floors& floors, Instant fetched_by) const {
  SlowWork work;
  for (const auto& [key, partition] : partitions_) {
    const auto floor = floors.find(key);
    const Offset first = floor != floors.end() ? floor->second : std::min(partition.floor, partition.first_asked);
    const auto later = std::ranges::upper_bound(partition.seen, fetched_by, {}, &Seen::arrived);
    const Offset last = (later == partition.seen.end() ? partition.next : later->offset) - 1;
    if (last < first) continue;
    work.ranges.push_back({key, first, last});
    work.records += static_cast<std::uint64_t>(last - first + 1);
    for (auto seen = first_from(partition.seen, first); seen < later && work.trace_ids.size() < kMostCandidateTraceIds;
         ++seen) {
      if (seen->trace_id.empty()) continue;
      work.trace_ids.push_back(seen->trace_id.text());
      work.span_ids.push_back(seen->span_id);
    }
  }
  return work;
}

}  // namespace whylag::ledger
