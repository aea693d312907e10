#include "analysis/partitions/in_flight.h"

#include "analysis/partitions/brokers.h"

namespace whylag::analysis {
namespace {

using Entry = InFlight::Entry;

constexpr std::size_t kMostSingleRecords = 100'000;
constexpr std::size_t kMostEntries = 200'000;
constexpr std::size_t kMostFinishedEntries = 50'000;
constexpr std::size_t kMostRangeTraceIds = 1000;

Offset first_of(const Entry& entry) { return entry.record.offset; }
Offset end_of(const Entry& entry) { return entry.record.offset + entry.record.count; }

// The first entry that holds the offset or a later one.
template <typename Entries>
auto entry_from(Entries& entries, Offset offset) {
  return std::ranges::upper_bound(entries, offset, {}, end_of);
}

// Makes an entry begin at the offset, and returns it.
auto split_at(std::deque<Entry>& entries, Offset offset, std::size_t& count) {
  const auto entry = entry_from(entries, offset);
  if (entry == entries.end() || first_of(*entry) >= offset) return entry;
  Entry before = *entry;
  before.record.count = static_cast<std::uint32_t>(offset - first_of(*entry));
  entry->record.count -= before.record.count;
  entry->record.offset = offset;
  ++count;
  return std::next(entries.insert(entry, std::move(before)));
}

Record record_of(const TopicPartition& partition, const Entry& entry) {
  const FetchedRecord& fetched = entry.record;
  return {partition, fetched.offset, fetched.timestamp, fetched.count, entry.is_estimated, {}, {}, entry.delivery};
}

std::vector<Record> in_order(std::vector<std::pair<Arrival, Record>> taken) {
  std::ranges::stable_sort(taken, {}, &std::pair<Arrival, Record>::first);
  std::vector<Record> records;
  records.reserve(taken.size());
  for (auto& [arrival, record] : taken) records.push_back(std::move(record));
  return records;
}

}  // namespace

void InFlight::add(const TopicPartition& partition, const FetchedBatch& batch, const Delivery& delivery) {
  if (batch.opened && batch.records.empty()) return;
  const Offset first = batch.records.empty() ? batch.first_offset : batch.records.front().offset;
  drop_from(partition, first);
  Entries& entries = partitions_[partition].unfinished;
  const auto push = [&](const FetchedRecord& record, bool is_estimated) {
    if (!entries.empty() && record.offset < end_of(entries.back())) return;
    entries.push_back({record, delivery, delivery.arrived, Arrival{arrivals_++}, is_estimated});
    ++unfinished_;
  };
  if (!batch.records.empty() && unfinished_ + batch.records.size() <= kMostSingleRecords) {
    for (const FetchedRecord& record : batch.records) push(record, !batch.opened);
    return;
  }
  // One entry stands for the batch, and past the last bound, for those before it too.
  const bool joins_last = unfinished_ >= kMostEntries && !entries.empty();
  const Offset from = joins_last ? first_of(entries.back()) : first;
  const auto count = static_cast<std::uint32_t>(std::clamp<Offset>(batch.last_offset + 1 - from, 1, 1 << 30));
  if (joins_last) {
    entries.back().record.count = count;
  } else {
    push({first, batch.records.empty() ? std::nullopt : batch.records.back().timestamp, {}, {}, count}, true);
  }
}

void InFlight::add_if_unseen(Instant time, const Record& record) {
  if (find(record.partition, record.offset) != nullptr || unfinished_ >= kMostEntries ||
      (partitions_.size() >= kMostPartitions && !partitions_.contains(record.partition)))
    return;
  Entries& entries = partitions_[record.partition].unfinished;
  const auto place = entry_from(entries, record.offset);
  if (place != entries.end() && first_of(*place) < record.next()) return;
  PackedTraceId trace;
  if (!record.trace_id.empty()) trace.other = std::make_shared<const TraceId>(record.trace_id);
  entries.insert(place, {{record.offset, record.timestamp, std::move(trace), record.span_id, record.count},
                         {},
                         time,
                         Arrival{arrivals_++},
                         record.is_estimated});
  ++unfinished_;
}

const InFlight::Entry* InFlight::find(const TopicPartition& partition, Offset offset) const {
  const Partition* known = find_in(partitions_, partition);
  if (known == nullptr) return nullptr;
  for (const Entries* entries : {&known->unfinished, &known->finished}) {
    const auto entry = entry_from(*entries, offset);
    if (entry != entries->end() && first_of(*entry) <= offset) return &*entry;
  }
  return nullptr;
}

void InFlight::complete(Record& record, bool wants_trace) const {
  const Entry* entry = find(record.partition, record.offset);
  if (entry == nullptr) return;
  record.delivery = entry->delivery;
  if (!record.timestamp) record.timestamp = entry->record.timestamp;
  if (!wants_trace || !record.trace_id.empty()) return;
  record.trace_id = entry->record.trace_id.text();
  record.span_id = entry->record.span_id;
}

void InFlight::retire(Partition& partition, Entry entry) const {
  Entries& finished = partition.finished;
  while (!finished.empty() && finished.front().arrived < forgotten_before_) finished.pop_front();
  if (partition.overflow && partition.overflow->second < forgotten_before_) partition.overflow.reset();
  if (finished.size() > kMostFinishedEntries / partitions_.size()) {
    partition.overflow = {partition.overflow ? partition.overflow->first : first_of(finished.front()),
                          finished.front().arrived};
    finished.pop_front();
  }
  const bool is_last = finished.empty() || end_of(finished.back()) <= first_of(entry);
  finished.insert(is_last ? finished.end() : entry_from(finished, first_of(entry)), std::move(entry));
}

std::vector<Record> InFlight::take(const Chooser& chosen) {
  if (empty()) return {};
  std::vector<std::pair<Arrival, Record>> taken;
  for (auto& each : partitions_) {
    std::erase_if(each.second.unfinished, [&](const Entry& entry) {
      if (!chosen(each.first, entry)) return false;
      taken.emplace_back(entry.arrival, record_of(each.first, entry));
      retire(each.second, entry);
      return true;
    });
  }
  unfinished_ -= taken.size();
  return in_order(std::move(taken));
}

std::vector<Record> InFlight::take_while(const Chooser& chosen) {
  if (empty()) return {};
  std::vector<std::pair<Arrival, Record>> taken;
  for (auto& [key, partition] : partitions_) {
    for (Entries& entries = partition.unfinished; !entries.empty() && chosen(key, entries.front());
         entries.pop_front()) {
      taken.emplace_back(entries.front().arrival, record_of(key, entries.front()));
      retire(partition, std::move(entries.front()));
    }
  }
  unfinished_ -= taken.size();
  return in_order(std::move(taken));
}

std::vector<Record> InFlight::take_below(const std::map<TopicPartition, Offset>& limits) {
  for (const auto& [key, limit] : limits) {
    if (Partition* partition = find_in(partitions_, key)) split_at(partition->unfinished, limit, unfinished_);
  }
  return take_while([&](const TopicPartition& key, const Entry& entry) {
    const Offset* limit = find_in(limits, key);
    return limit != nullptr && first_of(entry) < *limit;
  });
}

void InFlight::drop_from(const TopicPartition& partition, Offset offset) {
  Partition* known = find_in(partitions_, partition);
  if (known == nullptr) return;
  const auto first = split_at(known->unfinished, offset, unfinished_);
  unfinished_ -= static_cast<std::size_t>(known->unfinished.end() - first);
  known->unfinished.erase(first, known->unfinished.end());
  known->finished.erase(entry_from(known->finished, offset), known->finished.end());
  if (known->overflow && known->overflow->first >= offset) known->overflow.reset();
  if (offset == 0 && known->finished.empty()) partitions_.erase(partition);
}

void InFlight::drop_below(const TopicPartition& partition, Offset offset) {
  Partition* known = find_in(partitions_, partition);
  if (known == nullptr) return;
  const auto kept = split_at(known->unfinished, offset, unfinished_);
  unfinished_ -= static_cast<std::size_t>(kept - known->unfinished.begin());
  known->unfinished.erase(known->unfinished.begin(), kept);
}

void InFlight::forget_all() {
  partitions_.clear();
  unfinished_ = 0;
}

// What was there by name came from hooks, which have seen no more than the wire.
void InFlight::rename(const TopicNames& topics) {
  rename_topics(partitions_, topics, [this](Partition& named, Partition&& fetched) {
    unfinished_ -= named.unfinished.size();
    named = std::move(fetched);
  });
}

std::size_t InFlight::size() const {
  std::size_t size = unfinished_;
  for (const auto& [key, partition] : partitions_) size += partition.finished.size();
  return size;
}

void InFlight::visit(Instant from, const std::function<void(const TopicPartition&, const Entry&)>& visitor) const {
  if (empty()) return;
  std::vector<std::pair<const Entry*, const TopicPartition*>> found;
  for (const auto& [key, partition] : partitions_) {
    const Entries& entries = partition.unfinished;
    for (auto entry = entries.rbegin(); entry != entries.rend() && entry->arrived >= from; ++entry)
      found.emplace_back(&*entry, &key);
  }
  std::ranges::sort(found, {}, [](const auto& each) { return std::pair{each.first->arrival, first_of(*each.first)}; });
  for (const auto& [entry, key] : found) visitor(*key, *entry);
}

std::optional<Record> InFlight::oldest(const TopicPartition& partition, Arrival from) const {
  const Partition* known = find_in(partitions_, partition);
  if (known == nullptr) return std::nullopt;
  const auto entry =
      std::ranges::find_if(known->unfinished, [from](const Entry& each) { return each.arrival >= from; });
  return entry == known->unfinished.end() ? std::nullopt : std::optional{record_of(partition, *entry)};
}

std::optional<Instant> InFlight::oldest_arrival() const {
  if (empty()) return std::nullopt;
  Instant oldest = Instant::max();
  for (const auto& [key, partition] : partitions_) {
    if (!partition.unfinished.empty()) oldest = std::min(oldest, partition.unfinished.front().arrived);
  }
  return oldest;
}

std::optional<Instant> InFlight::newest_arrival() const {
  std::optional<Instant> newest;
  for (const auto& [key, partition] : partitions_) {
    if (!partition.unfinished.empty()) newest = std::max(newest, std::optional{partition.unfinished.back().arrived});
  }
  return newest;
}

void InFlight::each_partition(const std::function<void(const TopicPartition&)>& visitor) const {
  for (const auto& [key, partition] : partitions_) {
    if (!partition.unfinished.empty()) visitor(key);
  }
}

std::vector<OffsetRange> InFlight::ranges(Interval arrived) const {
  std::vector<OffsetRange> ranges;
  for (const auto& [key, partition] : partitions_) {
    OffsetRange range{key, std::numeric_limits<Offset>::max(), -1};
    for (const Entries* entries : {&partition.finished, &partition.unfinished}) {
      for (const Entry& entry : *entries) {
        if (entry.arrived < arrived.begin || entry.arrived > arrived.end) continue;
        range.first = std::min(range.first, first_of(entry));
        range.last = std::max(range.last, end_of(entry) - 1);
      }
    }
    if (partition.overflow && partition.overflow->second >= arrived.begin) {
      range.first = std::min(range.first, partition.overflow->first);
      range.last = std::max(range.last, partition.finished.empty() ? -1 : first_of(partition.finished.front()) - 1);
    }
    if (range.first <= range.last) ranges.push_back(std::move(range));
  }
  return ranges;
}

void InFlight::describe(SlowWork& work) const {
  for (const OffsetRange& range : work.ranges) {
    work.records += static_cast<std::uint64_t>(range.last - range.first + 1);
    const Partition* partition = find_in(partitions_, range.partition);
    if (partition == nullptr) continue;
    for (const Entries* entries : {&partition->finished, &partition->unfinished}) {
      for (auto entry = entry_from(*entries, range.first);
           entry != entries->end() && first_of(*entry) <= range.last && work.trace_ids.size() < kMostRangeTraceIds;
           ++entry) {
        if (entry->record.trace_id.empty()) continue;
        work.trace_ids.push_back(entry->record.trace_id.text());
        work.span_ids.push_back(entry->record.span_id);
      }
    }
  }
}

}  // namespace whylag::analysis
