#include "ledger/progress.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

// A partition that is no longer fetched may have been paused, and its buffered records thrown away.
constexpr Duration kStillFetched = 11s;
constexpr Duration kShortestRateSpan = 2s;
constexpr std::size_t kMostMembers = 1024;

double produce_rate(const PartitionLog& log) {
  return static_cast<double>(log.end->offset - log.first_end->offset) / to_seconds(log.end->time - log.first_end->time);
}

// A partition that is known by its topic's ID alone may be in an assignment under its name.
bool is_given(const TopicPartition& key, const std::set<TopicPartition>& assignment) {
  const auto may_be_it = [&](const TopicPartition& given) {
    return given.partition == key.partition && !is_topic_id(given.topic);
  };
  return assignment.contains(key) || (is_topic_id(key.topic) && std::ranges::any_of(assignment, may_be_it));
}

}  // namespace

Progress::Partition* Progress::open(const TopicPartition& partition) {
  return partitions_.size() < PartitionLogs::kMostPartitions || knows(partition) ? &partitions_[partition] : nullptr;
}

void Progress::finish(const Record& record, const Work& work, std::optional<Instant> last_rebalance) {
  Partition* partition = open(record.partition);
  if (partition == nullptr) return;
  // A record that is retried for ever finishes again and again.
  const Offset last = record.offset + record.count - 1;
  if (!partition->last_taken || partition->last_taken->offset != last) note_advance(work.end);
  if (last_rebalance) partition->last_break = break_across(record.partition, *last_rebalance, work.start);
  partition->last_taken = {last, work.start};
  partition->handler = work.handler;
  if (!partition->first_taken) partition->first_taken = {record.offset, work.start};
}

void Progress::commit(Instant time, const PartitionOffset& committed) {
  Partition* partition = open(committed.partition);
  if (partition == nullptr) return;
  if (!partition->last_taken && partition->committed != committed.offset) commit_moved_at_ = time;
  partition->committed = committed.offset;
}

void Progress::commit_at_least(const PartitionOffset& committed) {
  if (Partition* partition = open(committed.partition))
    partition->committed = std::max(partition->committed, std::optional{committed.offset});
}

bool Progress::assign(Instant time, const Assigned& assigned) {
  // The members in one process each get their part of the same generation.
  const bool is_new = !assignment_ || assigned.generation != generation_;
  if (is_new || members_.size() >= kMostMembers) members_.clear();
  members_[assigned.member] = assigned.partitions;
  generation_ = assigned.generation;
  std::set<TopicPartition> given;
  for (const auto& [member, partitions] : members_) {
    for (const TopicPartition& partition : partitions) given.insert(surroundings_.logs.named(partition));
  }

  const auto had = [&](const TopicPartition& key) { return assignment_ ? assignment_->contains(key) : knows(key); };
  const bool lost = is_new && std::ranges::any_of(partitions_, [&](const auto& entry) {
                      return had(entry.first) && !is_given(entry.first, given);
                    });
  for (const TopicPartition& key : given) {
    const bool is_gained = !had(key) && !assigned.is_lookup;
    if (Partition* partition = open(key); partition != nullptr && is_gained) partition->gained = time;
  }
  assignment_ = std::move(given);
  return lost;
}

// What was known under the ID came from records, and what was known under the name from commits.
void Progress::rename(const TopicNamed& topic) {
  for (auto entry = partitions_.begin(); entry != partitions_.end();) {
    if (entry->first.topic != topic.id) {
      ++entry;
      continue;
    }
    const TopicPartition name{topic.name, entry->first.partition};
    if (assignment_ && assignment_->erase(entry->first) > 0) assignment_->insert(name);
    Partition& named = partitions_[name];
    entry->second.committed = std::max(entry->second.committed, named.committed);
    entry->second.gained = std::max(entry->second.gained, named.gained);
    named = entry->second;
    entry = partitions_.erase(entry);
  }
}

std::vector<TopicPartition> Progress::partitions() const {
  std::vector<TopicPartition> known;
  for (const auto& [key, partition] : partitions_) {
    if (!assignment_ || is_given(key, *assignment_)) known.push_back(key);
  }
  return known;
}

std::optional<Instant> Progress::last_taken(const TopicPartition& partition) const {
  const auto found = partitions_.find(partition);
  if (found == partitions_.end() || !found->second.last_taken) return std::nullopt;
  return found->second.last_taken->time;
}

std::optional<Offset> Progress::next_of(const TopicPartition& partition) const {
  const auto found = partitions_.find(partition);
  if (found == partitions_.end() || !found->second.last_taken) return std::nullopt;
  return found->second.last_taken->offset + 1;
}

Interval Progress::break_across(const TopicPartition& partition, Instant rebalance_end, Instant now) const {
  const auto taken = last_taken(partition);
  return taken >= rebalance_end ? partitions_.at(partition).last_break : Interval{taken.value_or(Instant::min()), now};
}

std::optional<Tid> Progress::handler_of(const TopicPartition& partition) const {
  return last_taken(partition) ? std::optional{partitions_.at(partition).handler} : std::nullopt;
}

std::optional<Offset> Progress::position_of(const Partition& partition, const PartitionLog* log, Instant now) const {
  std::optional<Offset> position;
  if (partition.last_taken && partition.last_taken->time >= partition.gained)
    position = partition.last_taken->offset + 1;
  const bool is_drained = log != nullptr && log->requested && now - log->requested->time <= kStillFetched &&
                          empty_at_ && empty_at_ >= log->records_arrived;
  if (is_drained) position = std::max(position.value_or(0), log->requested->offset);
  if (!position) position = partition.committed;
  return position && log != nullptr ? log->next_deliverable(*position) : position;
}

PartitionLag Progress::lag_of(const TopicPartition& key, const Record* in_hand, Instant now) const {
  const Partition partition = knows(key) ? partitions_.at(key) : Partition{};
  const PartitionLog* log = surroundings_.logs.find(key);
  PartitionLag lag;
  lag.partition = key;
  lag.committed = partition.committed;
  lag.position = in_hand != nullptr ? in_hand->offset : position_of(partition, log, now);

  // An end that the handler has passed is too old to say anything.
  const Offset lowest_end = lag.position.value_or(0) + (in_hand != nullptr ? 1 : 0);
  if (log != nullptr && log->end && log->end->offset >= lowest_end) {
    lag.end = log->end->offset;
    lag.end_age = now - log->end->time;
    if (log->end->time - log->first_end->time >= kShortestRateSpan) lag.produced_per_second = produce_rate(*log);
    if (lag.position) lag.records = *lag.end - *lag.position;
  }

  auto timestamp = in_hand != nullptr ? in_hand->timestamp : std::nullopt;
  if (!timestamp && log != nullptr && lag.position) timestamp = log->timestamp_at(*lag.position);
  if (lag.records == 0) {
    lag.age = Duration::zero();
  } else if (const auto created = surroundings_.settings.creation_of(timestamp); created && *created <= now) {
    lag.age = now - *created;
  }
  return lag;
}

// Only if every partition's end was seen over most of the time: a full client stops fetching.
std::optional<Rates> Progress::rates_of(std::span<const PartitionLag> lags, Instant now) const {
  Rates rates{.measured_over = now - surroundings_.rates_start};
  for (const PartitionLag& lag : lags) {
    const PartitionLog* log = surroundings_.logs.find(lag.partition);
    if (log == nullptr || !log->first_end || !log->end) return std::nullopt;
    const Duration span = log->end->time - log->first_end->time;
    if (span < std::max(kShortestRateSpan, (now - log->first_end->time) / 2)) return std::nullopt;
    const double in = produce_rate(*log);
    const auto first = knows(lag.partition) ? partitions_.at(lag.partition).first_taken : std::nullopt;
    rates.in += in;
    if (first && lag.position) {
      const Instant since = std::min(first->time, log->first_end->time);
      rates.out += static_cast<double>(std::max<Offset>(*lag.position - first->offset, 0)) / to_seconds(now - since);
    } else if (lag.records == 0) {
      rates.out += in;
    }
  }
  return lags.empty() ? std::nullopt : std::optional{rates};
}

std::optional<Instant> Progress::waiting_since(const PartitionLag& lag, Instant now) const {
  if (!lag.position || lag.records == 0) return std::nullopt;
  const PartitionLog* log = surroundings_.logs.find(lag.partition);
  const Instant gained = knows(lag.partition) ? partitions_.at(lag.partition).gained.value_or(Instant{}) : Instant{};
  if (lag.age) return std::max(now - *lag.age, gained);
  if (log == nullptr || !log->first_end || log->first_end->offset <= *lag.position) return std::nullopt;
  return std::max(log->first_end->time, gained);
}

Standing Progress::standing(Instant now, std::span<const Work* const> in_hand,
                            std::span<const TopicPartition> also_fetched, std::optional<Instant> last_rebalance) const {
  Standing standing;
  const auto note_waiting = [&](Instant since, const TopicPartition& key, Offset offset) {
    if (standing.stalled_since && *standing.stalled_since <= since) return;
    standing.stalled_since = since;
    standing.stalled_at = {key, offset};
  };

  std::map<TopicPartition, const Record*> owned;
  for (const auto& [key, partition] : partitions_) {
    // Where the assignment was not seen, a partition is kept through a rebalance only if it is read again.
    if (assignment_ ? is_given(key, *assignment_) : !last_rebalance || last_taken(key) >= last_rebalance) owned[key];
  }
  for (const TopicPartition& key : also_fetched) {
    if (!assignment_) owned[key];
  }
  for (const Work* work : in_hand) {
    for (const Record& record : work->records) {
      const Record*& lowest = owned[record.partition];
      if (lowest == nullptr || record.offset < lowest->offset) lowest = &record;
    }
    note_waiting(work->start, work->records.front().partition, work->records.front().offset);
  }

  for (const auto& [key, record] : owned) standing.partitions.push_back(lag_of(key, record, now));
  for (const PartitionLag& lag : standing.partitions) {
    if (!in_hand.empty() && owned[lag.partition] == nullptr) continue;
    if (const auto since = waiting_since(lag, now)) note_waiting(*since, lag.partition, *lag.position);
  }
  // A commit made on a timer may pass the very record that is in hand.
  const Instant advanced = in_hand.empty() ? std::max(advanced_at_, commit_moved_at_) : advanced_at_;
  if (standing.stalled_since) standing.stalled_since = std::max(*standing.stalled_since, advanced);
  standing.rates = rates_of(standing.partitions, now);
  return standing;
}

}  // namespace whylag::ledger
