// Which records have been taken. glimpse_ranges.cpp says which may be in hand.
#include "ledger/glimpses.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

constexpr Offset kUnseenParts = 4;
constexpr std::size_t kMostPassed = 256;

// In the order of their arrival, each with its share of the time.
void spread(std::vector<Record> records, Tid handler, Interval busy, std::vector<Work>& works) {
  std::ranges::stable_sort(records, {}, &Record::arrived);
  const auto all = static_cast<double>(count_of(records));
  double done = 0;
  for (Record& record : records) {
    const auto at = [&](double count) {
      return busy.begin + std::chrono::round<Duration>((busy.end - busy.begin) * (count / all));
    };
    const Instant arrived = record.arrived.value_or(busy.begin);
    const double middle = done + (record.count - 1) / 2.0;
    done += record.count;
    works.push_back({handler, std::max(at(middle), arrived), std::max(at(middle + 1), arrived), false, {}});
    works.back().records.push_back(std::move(record));
  }
}

}  // namespace

std::vector<TopicPartition> Glimpses::partitions_of(Tid handler) const {
  std::set<TopicPartition> all;
  for (TopicPartition& key : progress_.partitions()) all.insert(std::move(key));
  for (const auto& [key, log] : surroundings_.logs.all()) {
    if (surroundings_.has_one_consumer && !progress_.assignment()) all.insert(key);
  }
  std::erase_if(all, [&](const TopicPartition& key) { return progress_.handler_of(key).value_or(handler) != handler; });
  return {all.begin(), all.end()};
}

void Glimpses::begin(Tid handler, std::uint64_t most_in_hand) {
  if (handlers_.size() > kMostPassed) handlers_.clear();
  handlers_[handler] = {.most_in_hand = most_in_hand};
  for (const TopicPartition& key : partitions_of(handler)) {
    owed_.insert(key);
    if (const auto next = progress_.next_of(key)) partitions_[key] = {.floor = *next - 1};
  }
}

// The records from the partition's position on that are below `before`, in the answers before that one.
void Glimpses::pass_fetched(const TopicPartition& key, const PartitionLog& log, std::uint64_t before_answer,
                            Offset before, std::vector<Record>& passed) {
  const Offset next = progress_.next_of(key).value_or(0);
  auto batch =
      std::ranges::lower_bound(log.batches, next, {}, [](const auto& each) { return each.content.last_offset; });
  for (; batch != log.batches.end() && batch->answer < before_answer && batch->content.first_offset < before; ++batch) {
    const FetchedBatch& content = batch->content;
    const auto add = [&](Offset offset, Offset count, std::optional<WallTime> timestamp) {
      const Offset first = std::max(offset, next);
      const Offset end = std::min(offset + count, before);
      if (first < end)
        passed.push_back({key,
                          first,
                          timestamp,
                          {},
                          batch->arrived,
                          content.delay,
                          {},
                          static_cast<std::uint32_t>(end - first),
                          true});
    };
    if (!content.opened && content.records.empty())
      add(content.first_offset, content.last_offset + 1 - content.first_offset, {});
    for (const FetchedRecord& record : content.records) add(record.offset, record.count, record.timestamp);
    auto& history = partitions_[key].passed;
    if (content.last_offset < before && history.size() < kMostPassed)
      history.push_back({content.last_offset + 1, batch->arrived});
  }
}

// With no fetch to go by, their timestamps lie evenly between two glimpses, and they waited as long as the quicker of
// those two, unless a stall came in between.
void Glimpses::pass_unseen(Tid handler, const Record& head, Offset until, Instant now, std::vector<Work>& works) {
  const Partition& partition = partitions_[head.partition];
  const Offset first = progress_.next_of(head.partition).value_or(until);
  const Settings& settings = surroundings_.settings;
  const auto earlier =
      partition.glimpsed && partition.glimpsed->timestamp ? partition.glimpsed->timestamp : head.timestamp;
  const Instant since = partition.glimpsed ? std::min(partition.glimpsed_at, now) : now;
  const Offset parts = std::min(until - first, kUnseenParts);
  for (Offset part = 0; part < parts; ++part) {
    const Offset size = (until - first) / parts;
    Record record{head.partition, first + size * part};
    record.count = static_cast<std::uint32_t>(part + 1 == parts ? until - record.offset : size);
    record.is_estimated = true;
    Instant finished = now;
    if (head.timestamp) {
      record.timestamp = *earlier + (*head.timestamp - *earlier) / (2 * parts) * (2 * part + 1);
      const Duration usual =
          std::min(since - settings.instant_of(*earlier), now - settings.instant_of(*head.timestamp));
      finished = std::clamp(settings.instant_of(*record.timestamp) + usual, since, now);
      for (const Interval stall : handlers_[handler].stalls) {
        if (finished >= stall.begin && finished < stall.end) finished = stall.end;
      }
    }
    works.push_back({handler, finished, finished, false, {std::move(record)}});
  }
}

std::vector<Work> Glimpses::on_head(Tid handler, const std::optional<Record>& head, Interval busy,
                                    Instant last_rebalance) {
  Handler& known = handlers_[handler];
  const bool has_moved =
      known.head && (!head || head->partition != known.head->partition || head->offset != known.head->offset);
  if (has_moved) partitions_[known.head->partition].floor = known.head->offset;
  if (has_moved && known.head_arrived) raise_floors(handler, *known.head_arrived);
  known.head = head;
  known.head_arrived.reset();
  if (!head) return {};

  for (SlowWork& stall : stalls_) {
    for (OffsetRange& range : stall.ranges) {
      if (range.partition == head->partition) range.last = std::min(range.last, head->offset - 1);
    }
  }
  Partition& partition = partitions_[head->partition];
  // After a seek or a rebalance the offsets begin elsewhere.
  if (head->offset < partition.floor) partition = {};
  const PartitionLog* log = surroundings_.logs.find(head->partition);
  const PartitionLog::Batch* batch = log == nullptr ? nullptr : log->batch_at(head->offset);
  std::vector<Work> works;
  const Offset first_fetched =
      batch == nullptr ? head->offset : std::min(log->batches.front().content.first_offset, head->offset);
  if (progress_.last_taken(head->partition) > last_rebalance)
    pass_unseen(handler, *head, first_fetched, busy.end, works);
  partition.glimpsed = head;
  partition.glimpsed_at = busy.end;

  std::vector<Record> passed;
  if (batch != nullptr) {
    known.head_arrived = batch->arrived;
    pass_fetched(head->partition, *log, batch->answer + 1, head->offset, passed);
    for (const TopicPartition& key : partitions_of(handler)) {
      const PartitionLog* other = key == head->partition ? nullptr : surroundings_.logs.find(key);
      if (other != nullptr) pass_fetched(key, *other, batch->answer, std::numeric_limits<Offset>::max(), passed);
    }
  }
  // The first glimpse of a partition gives its position.
  if (works.empty() && passed.empty() && batch == nullptr && progress_.next_of(head->partition) != head->offset) {
    works.push_back(
        {handler, busy.end, busy.end, false, {{.partition = head->partition, .offset = head->offset, .count = 0}}});
  }
  spread(std::move(passed), handler, busy, works);
  return works;
}

std::vector<Work> Glimpses::on_idle(Tid handler, Interval busy) {
  std::vector<Record> passed;
  for (const TopicPartition& key : partitions_of(handler)) {
    const PartitionLog* log = surroundings_.logs.find(key);
    if (log == nullptr) continue;
    const auto later = std::ranges::upper_bound(log->batches, busy.end, {}, &PartitionLog::Batch::arrived);
    pass_fetched(key, *log, std::numeric_limits<std::uint64_t>::max(),
                 later == log->batches.end() ? std::numeric_limits<Offset>::max() : later->content.first_offset,
                 passed);
  }
  raise_floors(handler, busy.end);
  std::vector<Work> works;
  spread(std::move(passed), handler, busy, works);
  return works;
}

}  // namespace whylag::ledger
