// Which records may be in a handler's hand while its marks are suspended.
#include <algorithm>

#include "ledger/glimpses.h"

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

// Brokers' threads may put their answers in the queue in another order than they read them.
constexpr Duration kOrderDoubt = 200ms;
constexpr Duration kShortestKeptStall = 10ms;
constexpr std::size_t kKeptStalls = 16;
constexpr std::size_t kMostWaitingStalls = 100;
constexpr Duration kLongestWaitForRanges = 5s;
constexpr Offset kUnknownEnd = std::numeric_limits<Offset>::max();

bool has_open_range(const SlowWork& work) {
  return std::ranges::count(work.ranges, kUnknownEnd, &OffsetRange::last) > 0;
}

// Some of the ranges might miss the record, so it is all of them or none.
SlowWork closed(SlowWork work) {
  if (has_open_range(work)) work.ranges.clear();
  std::erase_if(work.ranges, [](const OffsetRange& range) { return range.last < range.first; });
  work.records = 0;
  for (const OffsetRange& range : work.ranges) work.records += static_cast<std::uint64_t>(range.last - range.first + 1);
  return work;
}

}  // namespace

void Glimpses::raise_floors(Tid handler, Instant arrived_by) {
  for (auto& [key, partition] : partitions_) {
    auto& passed = partition.passed;
    if (passed.empty() || passed.front().time > arrived_by - kOrderDoubt || progress_.handler_of(key) != handler)
      continue;
    for (; !passed.empty() && passed.front().time <= arrived_by - kOrderDoubt; passed.pop_front()) {
      partition.floor = std::max(partition.floor, passed.front().offset);
    }
  }
}

std::vector<OffsetRange> Glimpses::ranges_of(Tid handler) const {
  const Handler known = handlers_.contains(handler) ? handlers_.at(handler) : Handler{};
  const auto floor_of = [&](const TopicPartition& key) {
    const Offset floor = partitions_.contains(key) ? partitions_.at(key).floor : 0;
    return std::max<Offset>(floor - static_cast<Offset>(known.most_in_hand - 1), 0);
  };
  // A partition's records from one answer lie together in the queue.
  const PartitionLog* log = known.head ? surroundings_.logs.find(known.head->partition) : nullptr;
  const PartitionLog::Batch* batch = log == nullptr ? nullptr : log->batch_at(known.head->offset);
  if (batch != nullptr && known.most_in_hand == 1 && batch->answer_begins < known.head->offset) {
    const Offset last = known.head->offset - 1;
    const bool is_known = batch->is_dense || log->record_at(last) != nullptr;
    return {{known.head->partition,
             is_known ? last : std::max(batch->answer_begins, std::min(floor_of(known.head->partition), last)), last}};
  }

  std::vector<OffsetRange> ranges;
  for (const TopicPartition& key : partitions_of(handler)) {
    const PartitionLog* own = surroundings_.logs.find(key);
    Offset last =
        own != nullptr && own->requested ? std::max(own->fetched_to, own->requested->offset) - 1 : kUnknownEnd;
    if (known.head && known.head->partition == key) last = known.head->offset - 1;
    if (last >= floor_of(key)) ranges.push_back({key, floor_of(key), last});
  }
  return ranges;
}

void Glimpses::set_ranges(SlowWork& work) const {
  work.precision = Precision::range;
  work.ranges = ranges_of(work.handler);
  work.trace_ids.clear();
  work.span_ids.clear();
  const PartitionLog* log = work.ranges.size() == 1 ? surroundings_.logs.find(work.ranges.front().partition) : nullptr;
  const FetchedRecord* record = log != nullptr && work.ranges.front().first == work.ranges.front().last
                                    ? log->record_at(work.ranges.front().last)
                                    : nullptr;
  if (record != nullptr && !record->trace_id.empty()) {
    work.trace_ids = {record->trace_id.text()};
    work.span_ids = {record->span_id};
  }
  if (work.in_progress) work = closed(std::move(work));
}

std::vector<Record> Glimpses::in_hand(Tid handler) const {
  const auto head = handlers_.contains(handler) ? handlers_.at(handler).head : std::nullopt;
  std::vector<Record> records;
  for (const OffsetRange& range : ranges_of(handler)) {
    const bool is_at_head = head && head->partition == range.partition;
    // An old floor is still a floor, but its record's age would invent lateness.
    const Offset offset =
        std::max(range.first, is_at_head ? range.last : progress_.next_of(range.partition).value_or(0) - 1);
    if (is_at_head || (!head && range.last != kUnknownEnd))
      records.push_back({range.partition, offset, is_at_head ? head->timestamp : std::nullopt});
  }
  if (records.empty() && head) records.push_back(*head);
  return records;
}

void Glimpses::on_stretch(const Work& work, std::optional<SlowWork> stall) {
  if (work.end - work.start >= kShortestKeptStall) {
    auto& stalls = handlers_[work.handler].stalls;
    stalls.push_back({work.start, work.end});
    if (stalls.size() > kKeptStalls) stalls.pop_front();
  }
  if (!stall) return;
  set_ranges(*stall);
  stalls_.push_back(std::move(*stall));
}

std::vector<SlowWork> Glimpses::take_stalls(Instant now) {
  std::vector<SlowWork> ready;
  const bool is_full = stalls_.size() > kMostWaitingStalls;
  std::erase_if(stalls_, [&](const SlowWork& stall) {
    if (has_open_range(stall) && !is_full && now - stall.start - stall.time < kLongestWaitForRanges) return false;
    ready.push_back(closed(stall));
    return true;
  });
  return ready;
}

std::vector<SlowWork> Glimpses::waiting_stalls() const {
  std::vector<SlowWork> waiting;
  std::ranges::transform(stalls_, std::back_inserter(waiting), closed);
  return waiting;
}

}  // namespace whylag::ledger
