#include "diagnosis/peers.h"

#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

using Hold = LinkSeen::Hold;

constexpr double kManyCallsARecord = 5;
constexpr std::uint64_t kFewestLosses = 3;
constexpr Duration kFirstResend = std::chrono::milliseconds{200};  // Linux's TCP_RTO_MIN

std::uint64_t count_of(const std::map<std::string, std::uint64_t>& errors) {
  std::uint64_t count = 0;
  for (const auto& [error, times] : errors) count += times;
  return count;
}

std::uint64_t calls_to(const PeerTotals& peer) {
  std::uint64_t count = 0;
  for (const auto& [operation, totals] : peer.operations) count += totals.count();
  return count;
}

std::string named(const std::string& target, const ConsumerReport& consumer) {
  const auto entry = std::ranges::find(consumer.handler_time, target, &CauseTime::target);
  return entry == consumer.handler_time.end() ? target : peer_of(*entry);
}

std::string commonest_error(const PeerTotals& peer) {
  const auto most = std::ranges::max_element(peer.errors, {}, [](const auto& entry) { return entry.second; });
  return most == peer.errors.end() ? "" : most->first;
}

std::string change_for_errors(const std::string& name, const PeerTotals& peer) {
  const std::string error = commonest_error(peer);
  if (error == kRefused)
    return fmt::format("Connections to {} are refused: see whether it is up, and listens there.", name);
  if (error == kTimeout) return fmt::format("Calls to {} time out: find why it does not answer.", name);
  if (error == kReset) return fmt::format("Find why {} hangs up on its calls.", name);
  return error.empty() ? fmt::format("Find why calls to {} fail.", name)
                       : fmt::format("Find why {} answers {}.", name, error);
}

// Slow records say which was at fault, where the totals have all records' calls. Empty if it has no name.
std::string operation_at_fault(const CauseTime& call, const PeerTotals& peer, const ConsumerReport& consumer) {
  std::map<std::string, Duration> in_slow_work;
  for (const SlowWork& work : consumer.slow_work) {
    for (const CauseTime& each : work.causes) {
      if (each.cause == Cause::call && each.target == call.target && each.time >= work.time / 2)
        in_slow_work[each.operation()] += each.time;
    }
  }
  const auto most = std::ranges::max_element(in_slow_work, {}, [](const auto& entry) { return entry.second; });
  if (most != in_slow_work.end() && most->second >= peer.time() / 10) return most->first;
  const auto ranked = peer.ranked_operations();
  return !ranked.empty() && ranked.front().second->time > peer.time() / 2 ? ranked.front().first : "";
}

void name_operation(Verdict& verdict, const CauseTime& call, const PeerTotals& peer, const ConsumerReport& consumer) {
  const std::string operation = operation_at_fault(call, peer, consumer);
  if (operation.empty()) return;
  const auto totals = peer.operations.find(operation);
  if (totals == peer.operations.end()) return append(verdict.summary, fmt::format("That is for {}.", operation));
  const std::uint64_t count = totals->second.count();
  const double each = consumer.records > 0U ? static_cast<double>(count) / static_cast<double>(*consumer.records) : 0;
  const Duration p99 = totals->second.p99();
  const Duration longest = totals->second.times.max();
  append(verdict.summary,
         each >= kManyCallsARecord
             ? fmt::format("That is mostly {}, which it calls {:.0f} times for each record.", operation, each)
             : fmt::format("That is mostly {}: {}, with a p99 of {}{}.", operation, show_count(count, "call"),
                           show(p99), longest > 2 * p99 ? " and the longest " + show(longest) : ""));
}

// False if the time is the peer's own.
bool blame_network(Verdict& verdict, const std::string& name, const PeerTotals& peer) {
  const LinkTotals& link = peer.link;
  const Duration whole = peer.time();
  const auto handshakes = peer.operations.find(std::string{kHandshake});
  const bool has_handshakes = handshakes != peer.operations.end();
  const Duration opening = peer.connecting + (has_handshakes ? handshakes->second.time : Duration{});
  const auto blame = [&](Duration part, const std::string& what, const std::string& change, int one_in = 3) {
    if (part <= whole / one_in) return false;
    append(verdict.summary, fmt::format("{} of that is {}.", show_share(std::min(part, whole), whole), what));
    verdict.advice = change;
    return true;
  };
  const std::string to_network = fmt::format("It is the network, and not the peer: look at the way to {}.", name);
  // A reply that is lost after its request was acknowledged does not show, so the loss that does is only a part.
  return blame(link.held_by(Hold::loss),
               link.retransmissions == 0 ? "lost replies: even TCP's acknowledgements came late"
                                         : "lost packets, with " + show_count(link.retransmissions, "retransmission"),
               to_network, 6) ||
         blame(link.held_by(Hold::nagle),
               "Nagle's delay: the end of each request waits until its start is acknowledged",
               fmt::format("Set TCP_NODELAY on the connections to {}, or write each request at once.", name)) ||
         blame(link.held_by(Hold::zero_window), "a zero window: the peer does not read what it is sent",
               fmt::format("The network is fine: look at why {} is slow to read.", name)) ||
         blame(link.held_by(Hold::congestion), "sending, at the rate that the network takes", to_network) ||
         blame(opening,
               fmt::format("opening {}{}", show_count(peer.connections, "connection"),
                           has_handshakes ? ", with their TLS handshakes" : ""),
               peer.connections >= kFewestLosses ? fmt::format("Reuse the connections to {}.", name) : to_network) ||
         blame(peer.round_trips > whole / 2 ? peer.round_trips : Duration{},
               fmt::format("the network's round trip, of {}", show(link.round_trip.value_or(Duration{}))),
               fmt::format("The peer is quick, but far away: make fewer calls to {}, or move nearer to it.", name));
}

bool is_narrow(const LinkTotals& link, Duration window) { return link.held_by(Hold::congestion) > window / 3; }

// A reply that is lost after its request was acknowledged leaves no other sign than TCP's shortest timeout.
bool may_have_lost_replies(const PeerTotals& peer) {
  const auto ranked = peer.ranked_operations();
  const Duration p99 = ranked.empty() ? Duration{} : ranked.front().second->p99();
  return p99 >= kFirstResend && p99 <= kFirstResend * 6 / 5;
}

const std::pair<const std::string, LinkTotals>* worst_link(const ConsumerReport& consumer, const Thresholds& thresholds,
                                                           Duration window) {
  for (const auto& entry : consumer.totals.broker_links) {
    const LinkTotals& link = entry.second;
    const bool is_lossy =
        link.retransmissions + link.out_of_order >= kFewestLosses && link.held_by(Hold::loss) >= thresholds.budget;
    if (is_lossy || is_narrow(link, window) || link.round_trip >= thresholds.budget / 4) return &entry;
  }
  return nullptr;
}

}  // namespace

void explain_calls(Verdict& verdict, const CauseTime& call, const ConsumerReport& consumer) {
  const PeerTotals* found = totals_of_peer(call, consumer);
  if (found == nullptr || call.kind == kCommit || call.kind == kProduce || call.kind == name_of(Protocol::dns)) return;
  const PeerTotals& peer = *found;
  const std::string name = peer_of(call);
  const bool is_stuck = verdict.state == State::stuck;
  if (!is_stuck) name_operation(verdict, call, peer, consumer);
  const bool mostly_fails = 10 * count_of(peer.errors) > calls_to(peer);
  if (!peer.errors.empty()) append(verdict.summary, fmt::format("Its errors: {}.", show_errors(peer.errors)));
  if (peer.link.is_unacknowledged) {
    append(verdict.summary, "Its request is being sent again and again, and is not acknowledged.");
    verdict.advice = fmt::format("It is the network, or the peer's host is down: see whether {} can be reached.", name);
    return;
  }
  if (!is_stuck && blame_network(verdict, name, peer)) return;
  if (mostly_fails) verdict.advice = change_for_errors(name, peer);
  if (!is_stuck && peer.connections >= kFewestLosses &&
      2 * peer.connections > consumer.records.value_or(calls_to(peer)))
    append(verdict.advice,
           fmt::format("It opened {}{}: reuse them.", show_count(peer.connections, "connection"),
                       peer.operations.contains(std::string{kHandshake}) ? ", each with a TLS handshake" : ""));
  if (peer.link.retransmissions + peer.link.out_of_order > 0)
    return append(verdict.advice,
                  "Some packets were lost, and a lost reply looks like a slow one: check the network too.");
  if (!is_stuck && may_have_lost_replies(peer))
    return append(verdict.advice, "A lost reply takes just that long to be sent again: check the network too.");
  if (peer.link.round_trip && (is_stuck || peer.network_time() < peer.time() / 5) &&
      !peer.errors.contains(std::string{kTimeout}))
    append(verdict.advice, fmt::format("The network is fine ({}).", show(*peer.link.round_trip)));
}

void explain_backoff(Verdict& verdict, const ConsumerReport& consumer) {
  const Peers& peers = consumer.totals.peers;
  const auto most = std::ranges::max_element(peers, {}, [](const auto& entry) { return entry.second.backoff; });
  if (most == peers.end() || most->second.backoff <= consumer.totals.slept / 2) return;
  const std::string name = named(most->first, consumer);
  const std::string errors = most->second.errors.empty() ? "" : ": " + show_errors(most->second.errors);
  append(verdict.summary, fmt::format("It sleeps between retries, after errors from {}{}.", name, errors));
  verdict.advice = change_for_errors(name, most->second) + " The sleep is only the backoff.";
}

void explain_retries(Verdict& verdict, const ConsumerReport& consumer) {
  const Peers& peers = consumer.totals.peers;
  const auto most =
      std::ranges::max_element(peers, {}, [](const auto& entry) { return count_of(entry.second.errors); });
  if (most == peers.end() || count_of(most->second.errors) < 2) return;
  const std::string name = named(most->first, consumer);
  append(verdict.summary, fmt::format("Meanwhile it got errors from {}: {}.", name, show_errors(most->second.errors)));
  verdict.advice = change_for_errors(name, most->second) + " " + verdict.advice;
}

bool is_link_at_fault(const ConsumerReport& consumer, const CauseTime& delivery, const Thresholds& thresholds,
                      Duration window) {
  const bool may_be_links = delivery.target.empty() || delivery.target == name_of(Delay::broker) ||
                            delivery.target == name_of(Delay::producer);
  return may_be_links && worst_link(consumer, thresholds, window) != nullptr;
}

void explain_link_to_brokers(Verdict& verdict, const ConsumerReport& consumer, const Thresholds& thresholds,
                             Duration window) {
  const auto* worst = worst_link(consumer, thresholds, window);
  if (verdict.target == name_of(Delay::network) && worst != nullptr) {
    const auto& [broker, link] = *worst;
    if (is_narrow(link, window))
      return append(verdict.summary, fmt::format("The way from {} is too narrow: its answers took {} to trickle in.",
                                                 broker, show(link.held_by(Hold::congestion))));
    append(verdict.summary,
           fmt::format("The way to {} has a round trip of {}, and had {}.", broker,
                       show(link.round_trip.value_or(Duration{})), show_count(link.retransmissions, "retransmission")));
  }
}

}  // namespace whylag::diagnosis
