#include "diagnosis/wording.h"
#include "fleet/findings.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

// A reply may claim a topic of any size.
constexpr std::size_t kMostUnlisted = 10'000;

// Nodes end their windows at different times, and a stopped member keeps what it has lost.
auto strength_of_claim(const Member& member, const PartitionLag& lag) {
  return std::tuple{!member.exit && !lag.is_unowned,
                    !member.exit,
                    member.exit ? member.last_seen : WallTime{},
                    lag.position,
                    lag.state != PartitionState::unseen,
                    -lag.end_age.value_or(Duration::max())};
}

// Partitions are numbered from 0, so those below a known one exist too.
void add_unlisted(std::map<TopicPartition, GroupPartition>& placed, const std::map<std::string, std::int64_t>& sizes) {
  const std::size_t most = placed.size() + kMostUnlisted;
  for (const auto& [topic, size] : sizes) {
    for (std::int32_t number = 0; number < size && placed.size() < most; ++number)
      placed.try_emplace({topic, number}, GroupPartition{{.partition = {topic, number}}});
  }
}

// What its last owner knew has grown old.
void forget_present(GroupPartition& orphan) {
  PartitionLag& lag = orphan.lag;
  lag.state = PartitionState::unseen;
  lag.is_unowned = false;
  lag.error.clear();
  lag.age.reset();
  lag.end_age.reset();
  if (lag.records == 0) lag.records.reset();
}

// It was left with some, or was getting them as its topic's other partitions still are.
bool do_records_wait(const GroupPartition& orphan, const std::set<std::string>& busy_topics) {
  return orphan.lag.records > 0 ||
         (orphan.lag.produced_per_second > 0 && busy_topics.contains(orphan.lag.partition.topic));
}

bool has_rebalanced_since(const Group& group, const Member& gone) {
  return std::ranges::any_of(group.rebalances, [&](const GroupRebalance& each) {
    return each.set_off_by == &gone ? each.others > 0 && each.start > gone.last_seen - kTimeToExit
                                    : each.start > gone.last_seen;
  });
}

Verdict ownerless(State state, std::string summary, std::string advice) {
  return {.state = state,
          .cause = Cause::delivery,
          .target = std::string{name_of(Delay::unowned)},
          .summary = std::move(summary),
          .advice = std::move(advice),
          .more_consumers_help = false};
}

Verdict judge_orphans(const Group& group, const std::vector<const GroupPartition*>& orphans, WallTime now,
                      Duration too_long, bool is_whole) {
  std::set<std::string> busy_topics;
  for (const GroupPartition& each : group.partitions) {
    if (each.owner != nullptr && each.lag.produced_per_second > 0) busy_topics.insert(each.lag.partition.topic);
  }
  const GroupPartition& worst = **std::ranges::max_element(orphans, {}, [&](const GroupPartition* each) {
    return std::pair{do_records_wait(*each, busy_topics), now - each->last_owner->last_seen};
  });
  const Member& gone = *worst.last_owner;
  std::vector<TopicPartition> partitions;
  partitions.reserve(orphans.size());
  for (const GroupPartition* each : orphans) partitions.push_back(each->lag.partition);
  const Duration time = std::max<Duration>(now - gone.last_seen, {});
  const bool has_records = do_records_wait(worst, busy_topics);
  const State state = has_records && time >= too_long ? State::stuck : State::unknown;
  std::string summary = fmt::format("No live member owns {}. The last owner of {}, {}, {} {} ago.",
                                    diagnosis::list_of(partitions), show(worst.lag.partition), gone.name,
                                    diagnosis::describe(gone.exit.value_or(ProcessExited{})), show(time));
  if (!is_whole || has_rebalanced_since(group, gone))
    return {.summary = summary + " Its successor may be on a node that has not answered, or was not asked.",
            .advice = "Ask every node that runs the group, or give the daemons --brokers."};
  if (group.members.front()->exit)
    return ownerless(state, summary + " The group has no live member on these nodes.", "Start its consumers again.");
  summary += " The group has not rebalanced since, as when a static member has gone.";
  summary += has_records ? " Records were coming there." : " Whether records wait there is not known.";
  return ownerless(state, std::move(summary),
                   "Start that member again, with the same group.instance.id if it had one. Otherwise its partitions "
                   "wait until its session.timeout.ms runs out. Other new consumers will not be given them.");
}

}  // namespace

std::vector<GroupPartition> place_partitions(const Group& group) {
  std::map<TopicPartition, std::pair<const Member*, const PartitionLag*>> claims;
  std::map<std::string, std::int64_t> sizes;
  for (const Member* member : group.members) {
    for (const PartitionLag& lag : member->partitions) {
      auto& claim = claims.try_emplace(lag.partition, member, &lag).first->second;
      if (strength_of_claim(*member, lag) > strength_of_claim(*claim.first, *claim.second)) claim = {member, &lag};
      std::int64_t& size = sizes[lag.partition.topic];
      size = std::max<std::int64_t>({size, lag.partition.partition + 1LL, lag.partitions_of_topic.value_or(0)});
    }
  }
  std::map<TopicPartition, GroupPartition> placed;
  for (const auto& [key, claim] : claims) {
    const auto& [member, lag] = claim;
    GroupPartition& each = placed[key] = {*lag};
    if (!lag->is_unowned) (member->exit ? each.last_owner : each.owner) = member;
    if (member->exit) forget_present(each);
  }
  if (group.name) add_unlisted(placed, sizes);
  std::set<std::int32_t> owned_by_id;
  std::set<std::int32_t> owned_by_name;
  for (const auto& [key, each] : placed) {
    if (each.owner != nullptr) (is_topic_id(key.topic) ? owned_by_id : owned_by_name).insert(key.partition);
  }
  std::vector<GroupPartition> partitions;
  for (auto& [key, each] : placed) {
    // Its successor may list it by its topic's ID where it had the name, or the other way round.
    if ((is_topic_id(key.topic) ? owned_by_name : owned_by_id).contains(key.partition)) each.last_owner = nullptr;
    partitions.push_back(std::move(each));
  }
  return partitions;
}

std::optional<Verdict> judge_ownerless(const Group& group, WallTime now, Duration too_long, bool is_whole) {
  std::vector<const GroupPartition*> orphans;
  std::vector<TopicPartition> unlisted;
  for (const GroupPartition& each : group.partitions) {
    if (each.last_owner != nullptr) orphans.push_back(&each);
    // A node that has asked the broker has judged that one itself.
    if (each.owner == nullptr && each.last_owner == nullptr && !each.lag.is_unowned)
      unlisted.push_back(each.lag.partition);
  }
  if (!orphans.empty() && group.name) return judge_orphans(group, orphans, now, too_long, is_whole);
  if (unlisted.empty()) return std::nullopt;
  std::string summary =
      fmt::format("No live member was seen to own {}, so what waits there is not known.", diagnosis::list_of(unlisted));
  const bool has_topic_id = std::ranges::any_of(
      group.partitions, [](const GroupPartition& each) { return is_topic_id(each.lag.partition.topic); });
  if (has_topic_id) diagnosis::append(summary, "A node knows a topic only by its ID, so it may be listed twice.");
  Verdict unseen{
      .summary = std::move(summary),
      .advice = "Its owner may have gone, or be on another node. With --brokers, the daemons can tell which."};
  if (is_whole && !has_topic_id)
    std::tie(unseen.cause, unseen.target) = std::pair{Cause::delivery, name_of(Delay::unowned)};
  return unseen;
}

}  // namespace whylag::fleet
