#include "output/fleet_tables.h"

#include "output/formats.h"
#include "output/phrases.h"
#include "whylag/units.h"

namespace whylag::output {
namespace {

Table table_of_members(const Group& group) {
  Table table{{"MEMBER", "STATE", "REVISION", "PARTITIONS", "LAG", "P99", "CAUSE"}, {}};
  for (const Member* member : group.members) {
    const Verdict& verdict = member->verdict;
    const auto owned = std::ranges::count(member->partitions, false, &PartitionLag::is_unowned);
    table.rows.push_back({member->name, member->exit ? "exited" : std::string{name_of(verdict.state)},
                          member->place.revision, member->exit ? "" : std::to_string(owned),
                          member->exit ? "" : lag_of(member->partitions), member->p99 ? show(*member->p99) : "?",
                          verdict.cause ? label_of({*verdict.cause, verdict.target}) : ""});
  }
  return table;
}

Table table_of_partitions(const Group& group) {
  std::vector<const GroupPartition*> troubled;
  for (const GroupPartition& each : group.partitions) {
    const bool is_behind = each.owner != nullptr && each.owner->verdict.state != State::healthy && each.lag.records > 0;
    if (each.owner == nullptr || is_held_up(each.lag.state) || is_behind) troubled.push_back(&each);
  }
  std::ranges::stable_sort(troubled, std::greater{}, [](const GroupPartition* each) {
    return std::tuple{each->owner == nullptr, is_held_up(each->lag.state), each->lag.records};
  });
  Table table{{"PARTITION", "STATE", "LAG", "AGE", "OWNER"}, {}};
  for (const GroupPartition* each : troubled) {
    const PartitionLag& lag = each->lag;
    const std::string nobody = each->last_owner != nullptr ? "none. It was " + each->last_owner->name : "none seen";
    table.rows.push_back({show(lag.partition), lag.error.empty() ? std::string{name_of(lag.state)} : lag.error,
                          lag.records ? show_count(static_cast<std::uint64_t>(*lag.records)) : "?",
                          lag.age ? show(*lag.age) : "?", each->owner != nullptr ? each->owner->name : nobody});
  }
  return table;
}

Table table_of_rebalances(const Group& group) {
  Table table{{"REBALANCE", "SET OFF BY", "TRIGGER", "OTHERS", "PAUSED", "REASON"}, {}};
  for (auto each = group.rebalances.rbegin(); each != group.rebalances.rend(); ++each) {
    table.rows.push_back(
        {to_iso8601(each->start).substr(11, 8), each->set_off_by != nullptr ? each->set_off_by->name : "not seen",
         std::string{name_of(each->trigger)}, std::to_string(each->others), show(each->others_paused), each->reason});
  }
  return table;
}

}  // namespace

std::string size_of(const Group& group) {
  std::multiset<std::string> live;
  for (const Member* member : group.members) {
    if (!member->exit) live.insert(member->node);
  }
  return fmt::format("{} on {}, {}", show_count(live.size(), "member"),
                     show_count(std::set(live.begin(), live.end()).size(), "node"),
                     show_count(group.partitions.size(), "partition"));
}

std::string coverage_of(const Fleet& fleet) {
  return fmt::format("{} of {} answered in full", std::ranges::count(*fleet.nodes, "", &Node::error),
                     show_count(fleet.nodes->size(), "node"));
}

std::vector<Table> tables_of(const Group& group) {
  std::vector tables{table_of_members(group), table_of_partitions(group), table_of_rebalances(group)};
  std::erase_if(tables, [](const Table& each) { return each.rows.empty(); });
  return tables;
}

}  // namespace whylag::output
