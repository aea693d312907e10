#pragma once

#include "whylag/report.h"

namespace whylag::analysis {

// With no room, the peers that have taken least time give way.
PeerTotals& peer_in(Peers& peers, const std::string& target);
// With no room, those that have taken least time are left only their verbs.
void add_operation(PeerTotals& peer, const std::string& operation, Duration time, std::uint32_t count = 1);
void add_error(PeerTotals& peer, const std::string& error, std::uint64_t count = 1);
void add_link(LinkTotals& totals, const LinkSeen& seen);
void add_link(LinkTotals& totals, const LinkTotals& later);
void add_peers(Totals& totals, const Totals& later);
// For keeping: the smallest operations are left only their verbs, and the smallest peers are left out.
void shorten(Peers& peers);

// Gives each of the report's calls its peer's name, and its kind where TLS hid that. A peer that has only failed gets
// an entry in the handlers' time.
void label_calls(ConsumerReport& report);

}  // namespace whylag::analysis
