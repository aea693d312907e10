#include "analysis/partitions/in_flight.h"

namespace whylag::analysis {
namespace {

using Entry = InFlight::Entry;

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
  const auto& [fetched, delivery, arrived, arrival, is_estimated] = entry;
  return {partition, fetched.offset, fetched.timestamp, fetched.count, is_estimated, {},
          {},        delivery,       arrival,           arrived};
}

std::uint32_t count_between(Offset first, Offset end) {
  return static_cast<std::uint32_t>(std::clamp<Offset>(end - first, 1, 1 << 30));
}

}  // namespace

void InFlight::add(const TopicPartition& partition, const FetchedBatch& batch, const Delivery& delivery) {
  if (batch.opened && batch.records.empty()) return;
  const Offset first = batch.records.empty() ? batch.first_offset : batch.records.front().offset;
  drop(partition, first);
  Entries& entries = partitions_[partition].unfinished;
  const auto push = [&](const FetchedRecord& record, bool is_estimated) {
    if (!entries.empty() && record.offset < end_of(entries.back())) return;
    entries.push_back({record, delivery, delivery.arrived, arrivals_++, is_estimated});
    ++unfinished_;
  };
  // With little room one entry stands for the batch, and with none, for those before it too.
  if (!batch.records.empty() && unfinished_ + batch.records.size() <= room_) {
    for (const FetchedRecord& record : batch.records) push(record, !batch.opened);
  } else if (unfinished_ < 2 * room_ || entries.empty()) {
    const auto timestamp = batch.records.empty() ? std::nullopt : batch.records.back().timestamp;
    push({first, timestamp, {}, {}, count_between(first, batch.last_offset + 1)}, true);
  } else {
    entries.back().record.count = count_between(first_of(entries.back()), batch.last_offset + 1);
  }
}

void InFlight::add_if_unseen(Instant time, const Record& record) {
  if (find(record.partition, record.offset) != nullptr || unfinished_ >= 2 * room_ ||
      (partitions_.size() >= kMostPartitions && !partitions_.contains(record.partition)))
    return;
  Entries& entries = partitions_[record.partition].unfinished;
  const auto place = entry_from(entries, record.offset);
  if (place != entries.end() && first_of(*place) < record.next()) return;
  FetchedRecord seen{record.offset, record.timestamp, {}, record.span_id, record.count};
  if (!record.trace_id.empty()) seen.trace_id.other = std::make_shared<const TraceId>(record.trace_id);
  entries.insert(place, {std::move(seen), {}, time, arrivals_++, record.is_estimated});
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

// With no room, one entry stands for the oldest.
void InFlight::shorten(Entries& finished) const {
  while (!finished.empty() && finished.front().arrived < forgotten_before_) finished.pop_front();
  while (finished.size() > room_ / 2 / partitions_.size() + 1) {
    finished[1].record = {first_of(finished[0]), {}, {}, {}, count_between(first_of(finished[0]), end_of(finished[1]))};
    finished.pop_front();
  }
}

void InFlight::retire(Entries& finished, const Entry& entry) const {
  shorten(finished);
  finished.insert(entry_from(finished, first_of(entry)), entry);
}

std::vector<Record> InFlight::take(const Chooser& chosen, bool only_from_front) {
  if (empty()) return {};
  std::vector<Record> taken;
  for (auto& each : partitions_) {
    Entries& entries = each.second.unfinished;
    const auto is_chosen = [&](const Entry& entry) { return chosen(each.first, entry); };
    const auto end = only_from_front ? std::ranges::find_if_not(entries, is_chosen) : entries.end();
    const auto is_taken = [&](const Entry& entry) {
      if (!is_chosen(entry)) return false;
      taken.push_back(record_of(each.first, entry));
      retire(each.second.finished, entry);
      return true;
    };
    entries.erase(std::remove_if(entries.begin(), end, is_taken), end);
  }
  unfinished_ -= taken.size();
  std::ranges::stable_sort(taken, {}, &Record::arrival);
  return taken;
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

void InFlight::drop(const TopicPartition& partition, Offset first, Offset end) {
  Partition* known = find_in(partitions_, partition);
  if (known == nullptr) return;
  auto& [entries, finished] = *known;
  split_at(entries, end, unfinished_);
  const auto from = split_at(entries, first, unfinished_);
  unfinished_ -= static_cast<std::size_t>(entry_from(entries, end) - from);
  entries.erase(from, entry_from(entries, end));
  if (end == kOpenEnd) finished.erase(entry_from(finished, first), finished.end());
  if (first == 0 && end == kOpenEnd) partitions_.erase(partition);
}

// What was there by name came from hooks, which have seen no more than the wire.
void InFlight::rename(const TopicNames& topics) {
  rename_topics(partitions_, topics, [this](Partition& named, Partition&& fetched) {
    unfinished_ -= named.unfinished.size();
    named = std::move(fetched);
  });
}

void InFlight::coarsen() {
  unfinished_ = 0;
  for (auto& [key, partition] : partitions_) {
    Entries joined;
    for (Entry& entry : partition.unfinished) {
      if (unfinished_ + joined.size() <= room_ || joined.empty() || joined.back().arrived != entry.arrived ||
          end_of(joined.back()) != first_of(entry)) {
        joined.push_back(std::move(entry));
        continue;
      }
      joined.back().record = {first_of(joined.back()),
                              entry.record.timestamp,
                              {},
                              {},
                              count_between(first_of(joined.back()), end_of(entry))};
      joined.back().is_estimated = true;
    }
    unfinished_ += joined.size();
    partition.unfinished = std::move(joined);
    if (!partition.finished.empty()) shorten(partition.finished);
  }
}

void InFlight::clear() {
  partitions_.clear();
  unfinished_ = 0;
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
  const auto entry = std::ranges::find_if(known->unfinished, [from](const Entry& it) { return it.arrival >= from; });
  return entry == known->unfinished.end() ? std::nullopt : std::optional{record_of(partition, *entry)};
}

Interval InFlight::arrivals() const {
  Interval all{Instant::max(), Instant::min()};
  for (const auto& [key, partition] : partitions_) {
    const Entries& entries = partition.unfinished;
    if (!entries.empty())
      all = {std::min(all.begin, entries.front().arrived), std::max(all.end, entries.back().arrived)};
  }
  return all;
}

bool InFlight::has_any(const std::function<bool(const TopicPartition&)>& is_of) const {
  return std::ranges::any_of(partitions_,
                             [&](const auto& each) { return !each.second.unfinished.empty() && is_of(each.first); });
}

std::vector<OffsetRange> InFlight::ranges(Interval arrived) const {
  std::vector<OffsetRange> ranges;
  for (const auto& [key, partition] : partitions_) {
    OffsetRange range{key, kOpenEnd, -1};
    for (const Entries* entries : {&partition.finished, &partition.unfinished}) {
      for (const Entry& entry : *entries) {
        if (arrived.contains(entry.arrived)) range.include(first_of(entry), end_of(entry));
      }
    }
    if (range.first <= range.last) ranges.push_back(std::move(range));
  }
  return ranges;
}

SlowWork InFlight::describe(SlowWork work) const {
  work.precision = Precision::range;
  for (const OffsetRange& range : work.ranges) {
    work.records += static_cast<std::uint64_t>(range.last - range.first + 1);
    const Partition* partition = find_in(partitions_, range.partition);
    if (partition == nullptr) continue;
    for (const Entries* entries : {&partition->finished, &partition->unfinished}) {
      for (auto entry = entry_from(*entries, range.first);
           entry != entries->end() && first_of(*entry) <= range.last && work.trace_ids.size() < kMostTraceIds;
           ++entry) {
        if (entry->record.trace_id.empty()) continue;
        work.trace_ids.push_back(entry->record.trace_id.text());
        work.span_ids.push_back(entry->record.span_id);
      }
    }
  }
  return work;
}

}  // namespace whylag::analysis
