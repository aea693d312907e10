#pragma once

#include "analysis/bounds.h"

namespace whylag::analysis {

// What one process has called its peers, and what it speaks with those whose traffic does not show that.
class PeerNames {
 public:
  void add(const PeerNamed& named) {
    Name& known = open_bounded(names_, named.peer, kMostPeers);
    if (named.source >= known.source) known = {named.name, named.source};
  }
  // A stack says less than the bytes do.
  void note_protocol(const std::string& peer, Protocol protocol, bool is_by_stack) {
    Protocol& known = open_bounded(protocols_, peer, kMostPeers);
    if (protocol != Protocol::tls && (!is_by_stack || known == Protocol::unknown)) known = protocol;
  }

  // Each is empty if it is not known.
  [[nodiscard]] std::string name_of(const std::string& peer) const {
    const Name* known = names_.contains(peer) ? find_in(names_, peer) : find_in(names_, address_in(peer));
    return known != nullptr ? known->name : "";
  }
  [[nodiscard]] std::string_view kind_of(const std::string& peer) const {
    const Protocol* known = find_in(protocols_, peer);
    return known != nullptr && *known != Protocol::unknown ? whylag::name_of(*known) : "";
  }

 private:
  struct Name {
    std::string name;
    PeerNamed::Source source{};
  };

  std::map<std::string, Name> names_;  // by ip:port, or by address
  std::map<std::string, Protocol> protocols_;
};

}  // namespace whylag::analysis
