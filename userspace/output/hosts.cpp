#include "output/hosts.h"

#include "whylag/units.h"

namespace whylag::output {
namespace {

void add_peer(HostTime& host, const PeerTotals& peer) {
  for (const auto& [error, count] : peer.errors) host.errors[error] += count;
  for (const auto& [operation, totals] : peer.operations) {
    const std::string name = operation.empty() ? "(not named)" : operation;
    auto same = std::ranges::find(host.operations, name, &HostTime::Operation::name);
    if (same == host.operations.end() && operation.empty() && peer.operations.size() == 1) continue;
    if (same == host.operations.end()) same = host.operations.insert(same, {name});
    same->totals.time += totals.time;
    same->totals.times.add(totals.times);
  }
  std::ranges::stable_sort(host.operations, std::greater{}, [](const auto& each) { return each.totals.time; });
}

}  // namespace

std::vector<HostTime> by_host(const ConsumerReport& consumer) {
  std::vector<HostTime> hosts;
  std::map<std::pair<std::string, std::string>, std::pair<std::size_t, std::uint64_t>>
      named;  // its place and its addresses
  for (const CauseTime& entry : consumer.handler_time) {
    auto [place, addresses] = std::pair{hosts.size(), std::uint64_t{1}};
    if (!entry.name().empty()) {
      auto& known = named.try_emplace({entry.kind, entry.name()}, place, 0).first->second;
      std::tie(place, addresses) = std::pair{known.first, ++known.second};
    }
    if (addresses == 1) hosts.push_back({entry});
    CauseTime& cause = hosts[place].cause;
    if (addresses > 1) {
      cause.target = fmt::format("{} addresses", addresses);
      cause.time += entry.time;
      if (entry.count) cause.count = cause.count.value_or(0) + *entry.count;
    }
    if (const PeerTotals* peer = totals_of_peer(entry, consumer)) add_peer(hosts[place], *peer);
  }
  const Duration total = total_of(consumer.handler_time);
  std::erase_if(hosts, [&](const HostTime& each) { return each.cause.time < total / 1000 && each.errors.empty(); });
  std::ranges::stable_sort(hosts, std::greater{}, [](const HostTime& each) { return each.cause.time; });
  return hosts;
}

}  // namespace whylag::output
