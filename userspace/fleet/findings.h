// What a group's members show together, and no node can. Each of these may add to the group's verdict.
#pragma once

#include "whylag/fleet.h"

namespace whylag::fleet {

// A member leaves its group a little before its process ends.
inline constexpr Duration kTimeToExit = std::chrono::seconds{3};

// By its own doing or its peers': not for a partition that is nobody's, which holds every member's verdict.
inline bool is_late(const Member& member) {
  const Verdict& verdict = member.verdict;
  return !member.exit && urgency_of(verdict.state) < urgency_of(State::unknown) &&
         verdict.target != name_of(Delay::unowned);
}

// A spare member shows nothing either way.
inline bool keeps_up(const Member& member) {
  return !member.exit && member.verdict.state == State::healthy && (member.records > 0 || !member.partitions.empty());
}

template <typename Predicate>
std::vector<const Member*> members_that(const Group& group, Predicate counts) {
  std::vector<const Member*> members;
  std::ranges::copy_if(group.members, std::back_inserter(members), [&](const Member* each) { return counts(*each); });
  return members;
}

// For each node, the late consumers there, of every group.
using LateByNode = std::map<std::string, std::vector<const Member*>>;

std::vector<GroupPartition> place_partitions(const Group& group);
// Nothing if each partition has an owner. `is_whole`: every node has answered.
std::optional<Verdict> judge_ownerless(const Group& group, WallTime now, Duration too_long, bool is_whole);

std::vector<GroupRebalance> join_rebalances(const Group& group);
void tell_of_rebalances(Group& group);

void find_odd_ones(Group& group, const LateByNode& late_by_node);
// Returns whether every member is late for one peer.
bool blame_shared_peer(Group& group);
// How the members that keep up fare with the peer that the worst one waits on.
void compare_calls(Group& group);

}  // namespace whylag::fleet
