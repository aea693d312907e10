#pragma once

#include <map>
#include <set>

#include "clients/client.h"

namespace whylag::clients {

// By address. One that has several lines, or that is localhost's, may have been reached by any name and is left out.
std::map<std::string, std::string> parse_hosts(const std::string& text);

// Names the addresses that a process calls, from its own hosts file.
class Hosts {
 public:
  explicit Hosts(const Subject& subject) : subject_(subject) {}

  void on_event(Bytes raw, Events& out);

 private:
  const Subject& subject_;
  std::optional<std::map<std::string, std::string>> untold_;
  std::set<std::uint64_t> sockets_;
};

}  // namespace whylag::clients
