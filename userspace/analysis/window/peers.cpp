#include "analysis/window/peers.h"

#include "analysis/bounds.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostDescribedPeers = 128;
constexpr std::size_t kMostOperations = 64;
constexpr std::size_t kMostVerbs = 32;
constexpr std::size_t kMostErrors = 16;
constexpr std::size_t kKeptPeers = 12;
constexpr std::size_t kKeptOperations = 8;

// A gRPC method has none.
std::string verb_of(const std::string& operation) {
  const std::size_t space = operation.find(' ');
  return space == std::string::npos && operation.find('/') != std::string::npos ? "" : operation.substr(0, space);
}

void add_totals(OperationTotals& totals, const OperationTotals& more) {
  totals.time += more.time;
  totals.times.add(more.times);
}

void keep_largest(PeerTotals& peer, std::size_t most) {
  if (peer.operations.size() <= most) return;
  std::map<std::string, OperationTotals> kept;
  for (std::size_t rank = 0; const auto& [operation, totals] : peer.ranked_operations()) {
    const std::string name = rank++ < most ? operation : verb_of(operation);
    add_totals(kept[kept.size() < most + kMostVerbs || kept.contains(name) ? name : ""], *totals);
  }
  peer.operations = std::move(kept);
}

void keep_largest(Peers& peers, std::size_t most) {
  const auto weight = [](const auto& entry) { return entry.second.time() + entry.second.backoff; };
  while (peers.size() > most) peers.erase(std::ranges::min_element(peers, {}, weight));
}

void label(CauseTime& call, const Peers& peers) {
  const PeerTotals* peer = call.cause == Cause::call ? find_in(peers, call.target) : nullptr;
  if (peer == nullptr) return;
  if (!peer->kind.empty() && (call.kind.empty() || call.kind == name_of(Protocol::tls))) call.kind = peer->kind;
  if (!peer->name.empty() && call.name().empty())
    call.label = std::make_shared<const CallLabel>(CallLabel{peer->name, call.operation()});
}

}  // namespace

PeerTotals& peer_in(Peers& peers, const std::string& target) {
  if (PeerTotals* known = find_in(peers, target)) return *known;
  if (peers.size() >= kMostDescribedPeers) keep_largest(peers, kMostDescribedPeers / 2);
  return peers[target];
}

void add_operation(PeerTotals& peer, const std::string& operation, Duration time, std::uint32_t count) {
  OperationTotals& totals = peer.operations[operation];
  totals.time += time;
  totals.times.add(time / count, count);
  if (peer.operations.size() > 2 * kMostOperations) keep_largest(peer, kMostOperations);
}

void add_error(PeerTotals& peer, const std::string& error, std::uint64_t count) {
  peer.errors[peer.errors.size() < kMostErrors || peer.errors.contains(error) ? error : "other"] += count;
}

void add_link(LinkTotals& totals, const LinkSeen& seen) {
  LinkTotals later{.retransmissions = seen.retransmissions,
                   .out_of_order = seen.out_of_order,
                   .is_unacknowledged = seen.is_unacknowledged};
  if (seen.round_trip > Duration::zero()) later.round_trip = seen.round_trip;
  later.held.at(static_cast<std::size_t>(seen.hold)) = seen.held;
  add_link(totals, later);
}

void add_link(LinkTotals& totals, const LinkTotals& later) {
  if (later.round_trip) totals.round_trip = later.round_trip;
  totals.retransmissions += later.retransmissions;
  totals.out_of_order += later.out_of_order;
  std::ranges::transform(totals.held, later.held, totals.held.begin(), std::plus{});
  totals.is_unacknowledged = later.is_unacknowledged;
}

void add_peers(Totals& totals, const Totals& later) {
  totals.slept += later.slept;
  for (const auto& [broker, link] : later.broker_links)
    add_link(open_bounded(totals.broker_links, broker, kMostLinks), link);
  for (auto& [target, peer] : totals.peers) peer.link.is_unacknowledged = false;
  for (const auto& [target, more] : later.peers) {
    PeerTotals& peer = peer_in(totals.peers, target);
    if (!more.name.empty() && (peer.name.empty() || more.longest_call >= peer.longest_call))
      std::tie(peer.name, peer.longest_call) = std::tie(more.name, more.longest_call);
    if (!more.kind.empty()) peer.kind = more.kind;
    for (const auto& [operation, each] : more.operations) add_totals(peer.operations[operation], each);
    keep_largest(peer, kMostOperations);
    for (const auto& [error, count] : more.errors) add_error(peer, error, count);
    add_link(peer.link, more.link);
    peer.backoff += more.backoff;
    peer.round_trips += more.round_trips;
    peer.connections += more.connections;
    peer.connecting += more.connecting;
  }
}

void shorten(Peers& peers) {
  keep_largest(peers, kKeptPeers);
  for (auto& [target, peer] : peers) keep_largest(peer, kKeptOperations);
}

void label_calls(ConsumerReport& report) {
  const Peers& peers = report.totals.peers;
  for (const auto& [target, peer] : peers) {
    const auto is_its = [&name = target](const CauseTime& each) {
      return each.cause == Cause::call && each.target == name;
    };
    if (!peer.errors.empty() && std::ranges::none_of(report.handler_time, is_its))
      report.handler_time.push_back({Cause::call, target});
  }
  std::vector lists{&report.handler_time, &report.background, &report.evidence.late_time,
                    &report.evidence.work_elsewhere};
  if (report.latency) lists.push_back(&report.latency->causes);
  for (SlowWork& work : report.slow_work) lists.push_back(&work.causes);
  for (TaskReport& task : report.tasks) lists.push_back(&task.causes);
  for (Stall& stall : report.evidence.stalls) lists.push_back(&stall.causes);
  for (Causes* causes : lists) {
    for (CauseTime& each : *causes) label(each, peers);
  }
}

}  // namespace whylag::analysis
