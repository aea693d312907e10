#include "fleet/groups.h"

#include "diagnosis/diagnosis.h"
#include "diagnosis/wording.h"
#include "fleet/findings.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

using diagnosis::append;

constexpr const char* kAskAgain = "See why under the nodes' errors, and ask again.";

// What concerns every group.
struct Setting {
  std::vector<std::string> silent_nodes;
  LateByNode late_by_node;
  std::map<std::string, WallTime> times;
  Duration too_long{};
};

auto urgency(const Member* member) {
  Duration behind = member->p99.value_or(Duration{});
  for (const PartitionLag& lag : member->partitions) behind = std::max(behind, lag.age.value_or(Duration{}));
  return std::tuple{member->exit.has_value(), urgency_of(member->verdict.state), -behind};
}

Verdict verdict_of_worst(const Group& group) {
  const Member& worst = *group.members.front();
  if (worst.exit)
    return {.summary = fmt::format("No member is running on these nodes. {} {}.", worst.name,
                                   diagnosis::describe(*worst.exit))};
  Verdict verdict = worst.verdict;
  const auto live = members_that(group, [](const Member& each) { return !each.exit; });
  if (verdict.state != State::healthy || live.size() == 1) {
    verdict.summary = worst.name + ": " + verdict.summary;
  } else {
    verdict.summary =
        fmt::format("All {} members keep up with {}.", live.size(), show_count(group.partitions.size(), "partition"));
    const auto is_counted = [](const GroupPartition& each) { return each.lag.partitions_of_topic.has_value(); };
    if (std::ranges::none_of(group.partitions, is_counted))
      append(verdict.summary, "Whether its topics have more is not known.");
    if (const auto p99 = std::ranges::max(live, {}, &Member::p99)->p99)
      append(verdict.summary, fmt::format("The highest p99 latency is {}.", show(*p99)));
  }
  return verdict;
}

// Each node may have seen only one.
std::optional<Verdict> judge_crashes(const Group& group) {
  const auto crashed =
      members_that(group, [](const Member& each) { return each.exit && diagnosis::is_crash(*each.exit); });
  if (crashed.size() < 2) return std::nullopt;
  const Member& last = **std::ranges::max_element(crashed, {}, &Member::last_seen);
  return Verdict{.state = State::crashing,
                 .summary = fmt::format("Its members crashed {} times. The last, {}, {}.", crashed.size(), last.name,
                                        diagnosis::describe(last.exit.value_or(ProcessExited{}))),
                 .advice = "Read their logs. Each restart also rebalances the group.",
                 .more_consumers_help = false};
}

// The worse of the two leads, and the other is still told.
void weigh(Group& group, std::optional<Verdict> finding) {
  if (!finding) return;
  Verdict& verdict = group.verdict;
  const bool is_only_one = verdict.state == State::healthy || group.members.front()->exit;
  if (urgency_of(finding->state) < urgency_of(verdict.state) || (is_only_one && verdict.state == finding->state)) {
    if (!is_only_one) append(finding->summary, verdict.summary);
    verdict = std::move(*finding);
  } else {
    append(verdict.summary, finding->summary);
  }
}

void doubt_if_nodes_are_silent(Verdict& verdict, const std::vector<std::string>& silent) {
  if (silent.empty()) return;
  const std::string which = diagnosis::list_of(silent);
  if (verdict.state != State::healthy)
    return append(verdict.summary, fmt::format("It may have other members on {}, which gave no full answer.", which));
  verdict = {.summary = fmt::format(
                 "The members that were seen keep up, but {} gave no full answer, and may have others.", which),
             .advice = kAskAgain};
}

// A consumer with no group has no other members, but its own node may have told only a part.
void doubt_if_its_node_is_silent(Group& group, const std::vector<std::string>& silent) {
  const std::string& node = group.members.front()->node;
  if (group.verdict.state != State::healthy || std::ranges::count(silent, node) == 0) return;
  group.verdict = {.summary = fmt::format("It seems to keep up, but {} gave no full answer.", node),
                   .advice = kAskAgain};
}

void judge(Group& group, const Setting& setting) {
  std::ranges::stable_sort(group.members, {}, urgency);
  group.partitions = place_partitions(group);
  group.rebalances = join_rebalances(group);
  group.verdict = verdict_of_worst(group);
  if (!blame_shared_peer(group)) find_odd_ones(group, setting.late_by_node);
  compare_calls(group);
  WallTime now;
  for (const Member* member : group.members) now = std::max(now, setting.times.at(member->node));
  weigh(group, judge_ownerless(group, now, setting.too_long, setting.silent_nodes.empty()));
  weigh(group, judge_crashes(group));
  group.name ? doubt_if_nodes_are_silent(group.verdict, setting.silent_nodes)
             : doubt_if_its_node_is_silent(group, setting.silent_nodes);
  tell_of_rebalances(group);
}

}  // namespace

Fleet merge(std::vector<Node> nodes, Duration too_long) {
  Fleet fleet{std::make_unique<const std::vector<Node>>(std::move(nodes)), {}};
  Setting setting{.too_long = too_long};
  std::map<std::string, std::size_t> places;
  for (const Node& node : *fleet.nodes) {
    if (!node.error.empty()) setting.silent_nodes.push_back(node.name);
    setting.times[node.name] = node.time;
    for (const Member& member : node.members) {
      if (is_late(member)) setting.late_by_node[node.name].push_back(&member);
      // Consumers with no group have nothing to do with one another.
      const std::size_t place =
          member.group ? places.try_emplace(*member.group, fleet.groups.size()).first->second : fleet.groups.size();
      if (place == fleet.groups.size()) fleet.groups.push_back({.name = member.group});
      fleet.groups[place].members.push_back(&member);
    }
  }
  for (Group& group : fleet.groups) judge(group, setting);
  std::ranges::stable_sort(fleet.groups, {}, [](const Group& each) {
    return std::pair{urgency_of(each.verdict.state), each.name};
  });
  return fleet;
}

}  // namespace whylag::fleet
