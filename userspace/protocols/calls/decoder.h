#pragma once

#include <map>
#include <memory>

#include "protocols/calls/call_reader.h"

namespace whylag::calls {

// Turns the excerpts of all calls but Kafka's into names. Nothing that it gives holds a literal, a key or a query.
class Decoder {
 public:
  std::vector<decltype(Event::what)> add(const Excerpt& excerpt);
  void forget(std::uint64_t socket);

  [[nodiscard]] std::size_t weight() const { return weight_; }

 private:
  struct Connection {
    Protocol protocol = Protocol::unknown;
    std::unique_ptr<CallReader> reader;
    std::optional<std::string> host;
  };

  std::map<std::uint64_t, Connection> connections_;
  std::size_t weight_ = 0;
};

}  // namespace whylag::calls
