#include "analysis/partitions/topic_naming.h"

namespace whylag::analysis {
namespace {

template <typename Value>
using ByTopic = std::map<std::string, std::map<std::int32_t, const Value*>>;

constexpr std::size_t kMostPairs = 10'000;

ByTopic<Account> fetched_by_id(const Accounts::Map& accounts, bool or_committed = false) {
  ByTopic<Account> topics;
  for (auto entry = accounts.lower_bound({std::string{kTopicIdPrefix}, 0});
       entry != accounts.end() && is_topic_id(entry->first.topic); ++entry) {
    if (entry->second.fetches.fetched_to || (or_committed && entry->second.committed))
      topics[entry->first.topic][entry->first.partition] = &entry->second;
  }
  return topics;
}

bool lacks_id(const TopicPartition& partition, const Accounts::Map& accounts, const TopicNames& known) {
  const Account* account = find_in(accounts, partition);
  return !is_topic_id(partition.topic) && !known.has_id(partition.topic) &&
         (account == nullptr || !account->fetches.request);
}

// `fits` takes a partition by ID, the one of the same number by name, and whether there is only one pair to try.
template <typename Named, typename Fits>
std::vector<TopicNamed> certain_pairs(const ByTopic<Account>& ids, const ByTopic<Named>& names, Fits fits) {
  const std::size_t pairs = ids.size() * names.size();
  if (pairs > kMostPairs) return {};
  std::vector<TopicNamed> fitting;
  for (const auto& [id, fetched] : ids) {
    for (const auto& [name, named] : names) {
      std::set<bool> outcomes;
      for (const auto& [number, account] : fetched) {
        if (named.contains(number)) outcomes.insert(fits(*account, *named.at(number), pairs == 1));
      }
      if (outcomes == std::set{true}) fitting.push_back({id, name});
    }
  }
  std::vector<TopicNamed> certain;
  std::ranges::copy_if(fitting, std::back_inserter(certain), [&](const TopicNamed& pair) {
    return std::ranges::count(fitting, pair.id, &TopicNamed::id) == 1 &&
           std::ranges::count(fitting, pair.name, &TopicNamed::name) == 1;
  });
  return certain;
}

}  // namespace

// A commit never passes what has been fetched. It trails the first fetch that was seen only if the consumer is behind,
// which says nothing of which topic it is.
std::vector<TopicNamed> infer_topic_names(const Accounts::Map& accounts, const TopicNames& known) {
  const auto ids = fetched_by_id(accounts);
  if (ids.empty()) return {};
  ByTopic<Account> names;
  for (const auto& [key, account] : accounts) {
    if (lacks_id(key, accounts, known) && (account.committed || !account.member.empty() || account.in_client.client))
      names[key.topic][key.partition] = &account;
  }
  return certain_pairs(ids, names, [](const Account& fetched, const Account& named, bool is_only_pair) {
    const Fetches& fetches = fetched.fetches;
    return named.committed <= std::max(fetches.fetched_to, fetches.ends.latest()) &&
           (is_only_pair || named.committed >= fetches.first_offset);
  });
}

std::vector<TopicNamed> infer_topic_names(const Record& taken, const Accounts::Map& all, const InFlight& in_flight) {
  std::vector<TopicNamed> fitting;
  for (const auto& [id, partitions] : fetched_by_id(all)) {
    const auto* fetched = taken.timestamp ? in_flight.find({id, taken.partition.partition}, taken.offset) : nullptr;
    if (fetched != nullptr && (fetched->is_estimated || fetched->record.timestamp == taken.timestamp))
      fitting.push_back({id, taken.partition.topic});
  }
  return fitting.size() == 1 ? fitting : std::vector<TopicNamed>{};
}

// A partition's end only rises, so what the broker said lies between what the wire showed before and after.
std::vector<TopicNamed> infer_topic_names(const LookedUp& found, const Accounts::Map& all, const TopicNames& known) {
  ByTopic<LookedUp::Partition> names;
  for (const LookedUp::Partition& each : found.partitions) {
    if (lacks_id(each.partition, all, known)) names[each.partition.topic][each.partition.partition] = &each;
  }
  return certain_pairs(fetched_by_id(all, true), names, [&](const Account& fetched, const auto& named, bool) {
    if (!fetched.fetches.fetched_to) return named.committed == fetched.committed;
    const EndOffsets& ends = fetched.fetches.ends;
    const bool was_passed = ends.present_at(named.end.value_or(kOpenEnd)).value_or(Instant::max()) <= found.asked;
    return !was_passed && (ends.seen_at() <= found.asked || named.committed <= ends.latest());
  });
}

}  // namespace whylag::analysis
