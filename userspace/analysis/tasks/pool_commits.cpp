#include "analysis/tasks/pool_commits.h"

namespace whylag::analysis {

bool PoolCommits::count_unseen_records(Instant now, const Committed& committed) {
  if (unseen_counted_to_.empty()) books_.restart_rate(now);
  bool has_counted = false;
  for (const auto& [partition, offset] : committed.offsets) {
    const TopicPartition key = books_.context.topics.named(partition);
    const Account* account = books_.accounts.find(key);
    const Offset end = std::min(offset, account != nullptr ? account->fetches.first_offset.value_or(offset) : offset);
    const Offset first = std::exchange(unseen_counted_to_.try_emplace(key, end).first->second, end);
    if (end <= first || end - first > std::numeric_limits<std::uint32_t>::max()) continue;
    books_.pass({kPool, now, now, {{key, first, std::nullopt, static_cast<std::uint32_t>(end - first), true}}});
    has_counted = true;
  }
  return has_counted;
}

// A commit may pass records that were only handed to a pool. One that leaves older records behind evidently does not.
void PoolCommits::on_commit(Instant now, const Committed& committed, bool is_hooked, bool is_poller_followed) {
  std::map<TopicPartition, Offset> limits;
  std::uint64_t covered = 0;
  bool trails = false;
  for (const auto& [partition, offset] : committed.offsets) {
    const TopicPartition key = books_.context.topics.named(partition);
    // The last record committed may be the one whose call is outstanding.
    limits[key] = workers_.has_open_call() ? offset - 1 : offset;
    const auto* next = books_.in_flight.find(key, offset);
    trails |= next != nullptr && books_.is_slow({next->arrived, now}) && books_.in_flight.oldest(key);
    if (const auto oldest = books_.in_flight.oldest(key))
      covered += static_cast<std::uint64_t>(std::max<Offset>(offset - oldest->offset, 0));
  }
  early_.vote(passes_open_call(limits));
  const bool follows_work = trails || (workers_.is_serial() && workers_.can_have_finished(covered));
  const bool is_in_long_call = std::ranges::any_of(workers_.all(), [&](const Workers::Worker& each) {
    return each.open && each.operation.kind != Operation::Kind::computing && books_.is_slow({each.progressed_at, now});
  });
  // Some clients commit a record, or a batch, before they hand it over. So only the commit before is sure.
  for (const auto& [partition, offset] : committed.offsets) {
    Account* account = books_.accounts.find(partition);
    if (account != nullptr && follows_work && !is_in_long_call && account->committed < offset)
      account->lowest_in_hand = std::max(account->lowest_in_hand, account->committed);
  }
  if (!follows_work || is_hooked || (is_in_long_call && !trails)) limits.clear();
  workers_.finish_below(limits, now, trails || is_poller_followed);
  if (!limits.empty() && books_.is_slow({workers_.last_free(), now})) books_.note_counted_by_commit(now);
}

bool PoolCommits::leaves_unseen_records(const Committed& committed) const {
  return std::ranges::any_of(committed.offsets, [&](const PartitionOffset& each) {
    const Account* account = books_.accounts.find(each.partition);
    return account != nullptr && account->committed && account->committed < each.offset &&
           account->fetches.first_offset > each.offset + 1;
  });
}

bool PoolCommits::passes_open_call(const std::map<TopicPartition, Offset>& limits) const {
  return std::ranges::any_of(workers_.all(), [&](const Workers::Worker& worker) {
    const auto is_passed = [&](const TopicPartition& key) {
      const auto oldest = books_.in_flight.oldest(key, worker.record.value_or(Arrival{}));
      return oldest && oldest->arrival == worker.record && limits.contains(key) && oldest->offset <= limits.at(key);
    };
    return worker.is_in_call() && std::ranges::any_of(worker.partitions, is_passed);
  });
}

}  // namespace whylag::analysis
