// What is known of the calls to one peer, beyond their time.
#pragma once

#include <map>

#include "whylag/events.h"
#include "whylag/histogram.h"

namespace whylag {

// The errors that are no protocol's.
inline constexpr std::string_view kTimeout = "timeout";
inline constexpr std::string_view kRefused = "refused";
inline constexpr std::string_view kReset = "reset";

// Of "10.2.3.4:5432" or "[::1]:80".
inline std::string address_in(const std::string& peer) {
  const std::size_t bracket = peer.starts_with('[') ? 1 : 0;
  return peer.substr(bracket, peer.rfind(':') - 2 * bracket);
}

inline std::string port_in(const std::string& peer) { return peer.substr(peer.rfind(':') + 1); }

// Either may be empty.
struct CallLabel {
  std::string name;       // of the host
  std::string operation;  // that took most of the time
};

struct OperationTotals {
  [[nodiscard]] std::uint64_t count() const { return times.count(); }
  [[nodiscard]] Duration p99() const { return times.at_rank((count() * 99 + 99) / 100); }

  Duration time{};
  SteppedHistogram<4> times;
};

struct LinkTotals {
  [[nodiscard]] Duration held_by(LinkSeen::Hold hold) const { return held.at(static_cast<std::size_t>(hold)); }

  std::optional<Duration> round_trip;  // the latest
  std::uint64_t retransmissions = 0;
  std::uint64_t out_of_order = 0;
  std::array<Duration, static_cast<std::size_t>(LinkSeen::Hold::congestion) + 1> held{};
  bool is_unacknowledged = false;  // a request, at the end
};

struct PeerTotals {
  // The sum of the calls' times, which may overlap.
  [[nodiscard]] Duration time() const {
    Duration sum = connecting;
    for (const auto& [operation, totals] : operations) sum += totals.time;
    return sum;
  }
  // A zero window is the peer's doing.
  [[nodiscard]] Duration network_time() const {
    using Hold = LinkSeen::Hold;
    return std::min(time(), connecting + round_trips + link.held_by(Hold::loss) + link.held_by(Hold::nagle) +
                                link.held_by(Hold::congestion));
  }
  // Largest first.
  [[nodiscard]] std::vector<std::pair<std::string, const OperationTotals*>> ranked_operations() const {
    std::vector<std::pair<std::string, const OperationTotals*>> ranked;
    ranked.reserve(operations.size());
    for (const auto& [operation, totals] : operations) ranked.emplace_back(operation, &totals);
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& each) { return each.second->time; });
    return ranked;
  }

  std::string name;
  Duration longest_call{};                            // whose name it has, where hosts share its address
  std::string kind;                                   // where that is known better than the wire shows
  std::map<std::string, OperationTotals> operations;  // those with no name are under ""
  std::map<std::string, std::uint64_t> errors;
  Duration backoff{};  // that handlers slept after its errors
  LinkTotals link;
  Duration round_trips{};
  std::uint64_t connections = 0;  // that were opened for a call
  Duration connecting{};
};

using Peers = std::map<std::string, PeerTotals>;  // by target

}  // namespace whylag
