#include "diagnosis/wording.h"
#include "fleet/findings.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

using Members = std::vector<const Member*>;
using Kind = Trait::Kind;

// A partition is hot if it gets this many times the records of the busiest that is kept up with.
constexpr double kHotRatio = 2;

// What all the late ones have, and none of the others.
template <typename Property>
std::string set_apart_by(const Members& late, const Members& others, Property of) {
  const std::string value = of(late.front());
  const auto has_it = [&](const Member* each) { return of(each) == value; };
  const auto may_have_it = [&](const Member* each) { return has_it(each) || of(each).empty(); };
  return std::ranges::all_of(late, has_it) && std::ranges::none_of(others, may_have_it) ? value : "";
}

std::optional<Trait> revision_of(const Members& late, const Members& others) {
  const std::string revision = set_apart_by(late, others, [](const Member* each) { return each->place.revision; });
  if (revision.empty()) return std::nullopt;
  return Trait{Kind::revision, revision, "no member that keeps up runs it"};
}

// One member that is alone on its node would differ in that whatever were wrong with it.
std::optional<Trait> node_of(const Members& late, const Members& others, const LateByNode& late_by_node) {
  const std::string node = set_apart_by(late, others, [](const Member* each) { return each->node; });
  if (node.empty()) return std::nullopt;
  const Member& worst = *late.front();
  if (late.size() > 1) return Trait{Kind::node, node, "all the late members are there, and none that keeps up"};
  if (worst.verdict.cause == Cause::cpu_wait && worst.verdict.target == "contended")
    return Trait{Kind::node, node, "it has no free CPU"};
  for (const Member* neighbour : late_by_node.at(node)) {
    const bool is_alike = neighbour->verdict.cause == worst.verdict.cause &&
                          (worst.verdict.cause == Cause::disk ||
                           (!worst.verdict.target.empty() && neighbour->verdict.target == worst.verdict.target));
    const bool is_of_another_process = neighbour->name != worst.name && neighbour->group != worst.group;
    if (is_alike && is_of_another_process)
      return Trait{Kind::node, node,
                   fmt::format("{} is late there for the same reason", neighbour->group.value_or(neighbour->name))};
  }
  return std::nullopt;
}

std::optional<Trait> hot_partition_of(const Member& late, const Members& others) {
  const auto hottest = std::ranges::max_element(late.partitions, {}, &PartitionLag::produced_per_second);
  if (hottest == late.partitions.end() || !hottest->produced_per_second || late.verdict.state != State::slow)
    return std::nullopt;
  std::optional<double> busiest;
  for (const Member* other : others) {
    for (const PartitionLag& lag : other->partitions) {
      if (lag.partition.topic == hottest->partition.topic) busiest = std::max(busiest, lag.produced_per_second);
    }
  }
  const double rate = hottest->produced_per_second.value_or(0);
  if (!busiest || rate < 1 || rate < kHotRatio * *busiest || hottest->state == PartitionState::caught_up)
    return std::nullopt;
  return Trait{Kind::partition, show(hottest->partition),
               fmt::format("it gets {:.0f} records a second, and the others' busiest {:.0f}", rate, *busiest)};
}

std::optional<Trait> held_partition_of(const Member& late) {
  std::vector<TopicPartition> held;
  for (const PartitionLag& lag : late.partitions) {
    if (is_held_up(lag.state) && lag.state != PartitionState::unseen && !lag.is_unowned) held.push_back(lag.partition);
  }
  // A handler that hangs holds up whichever partition next has a record.
  const bool is_by_partition = late.verdict.cause.value_or(Cause::delivery) == Cause::delivery;
  const auto goes_on = [&](const PartitionLag& lag) {
    return !is_held_up(lag.state) && (is_by_partition || lag.produced_per_second > 0);
  };
  if (held.empty() || std::ranges::none_of(late.partitions, goes_on)) return std::nullopt;
  return Trait{Kind::partition, diagnosis::list_of(held), "that member's other partitions are not held up"};
}

// The trouble has moved with the partition.
std::optional<Trait> inherited_partition_of(const Member& late, const Group& group) {
  for (const Member* earlier : group.members) {
    const bool is_alike = earlier->verdict.state == late.verdict.state && earlier->verdict.cause == late.verdict.cause;
    if (!earlier->exit || earlier->node == late.node || !is_alike) continue;
    std::set<TopicPartition> behind;
    for (const PartitionLag& lag : earlier->partitions) {
      if (lag.records > 0) behind.insert(lag.partition);
    }
    for (const PartitionLag& lag : late.partitions) {
      if (lag.records > 0 && behind.contains(lag.partition))
        return Trait{Kind::partition, show(lag.partition), "its last owner, on another node, was late in the same way"};
    }
  }
  return std::nullopt;
}

std::optional<Trait> partition_of(const Members& late, const Members& others, const Group& group) {
  std::vector<std::string> values;
  std::optional<Trait> trait;
  for (const Member* member : late) {
    trait = held_partition_of(*member);
    if (!trait) trait = hot_partition_of(*member, others);
    if (!trait) trait = inherited_partition_of(*member, group);
    if (!trait) return std::nullopt;
    values.push_back(trait->value);
  }
  if (trait) trait->value = diagnosis::list_of(values);
  return trait;
}

std::string what_is_ruled_out(const Members& late, const Members& others) {
  const Member& worst = *late.front();
  std::vector<std::string> shared;
  if (std::ranges::count(others, worst.node, &Member::node) > 0) shared.emplace_back("on its node");
  const auto is_alike = [&](const Member* each) { return each->place.revision == worst.place.revision; };
  if (!worst.place.revision.empty() && std::ranges::any_of(others, is_alike)) shared.emplace_back("of its revision");
  return "Nothing shows that this follows a node, a revision or a partition" +
         (shared.empty() ? "." : fmt::format(": members {} keep up.", diagnosis::list_of(shared)));
}

std::string advice_on(const Trait& trait) {
  switch (trait.kind) {
    case Kind::node: return fmt::format("Look at the node {}, or move the members off it.", trait.value);
    case Kind::revision: return fmt::format("Look at what revision {} changed, or roll it back.", trait.value);
    case Kind::partition: break;
  }
  return fmt::format("Look at the keys and records of {}: to move or restart its member will not help.", trait.value);
}

std::string names_of(const Members& members) {
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Member::name);
  return diagnosis::list_of(std::move(names));
}

}  // namespace

void find_odd_ones(Group& group, const LateByNode& late_by_node) {
  // Those that only wait for a rebalance are paying for another's fault.
  const Members late =
      members_that(group, [](const Member& each) { return is_late(each) && each.verdict.state != State::rebalancing; });
  const Members others = members_that(group, keeps_up);
  if (late.empty() || others.empty()) return;
  group.odd_ones = late;
  for (auto& trait :
       {revision_of(late, others), node_of(late, others, late_by_node), partition_of(late, others, group)}) {
    if (trait) group.follows.push_back(*trait);
  }

  Verdict& verdict = group.verdict;
  std::string text =
      fmt::format("{} {}, and {} {} up.", names_of(late), late.size() == 1 ? "is the odd one out" : "are late",
                  show_count(others.size(), "other member"), others.size() == 1 ? "keeps" : "keep");
  for (const Trait& trait : group.follows) {
    diagnosis::append(text, fmt::format("It {} the {} {}: {}.", group.follows.size() == 1 ? "follows" : "may follow",
                                        name_of(trait.kind), trait.value, trait.evidence));
  }
  diagnosis::append(verdict.summary, group.follows.empty() ? text + " " + what_is_ruled_out(late, others) : text);
  if (group.follows.size() == 1) verdict.advice = advice_on(group.follows.front()) + " " + verdict.advice;
}

}  // namespace whylag::fleet
