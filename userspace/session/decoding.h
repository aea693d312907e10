#pragma once

#include <functional>

#include "protocols/calls/decoder.h"
#include "protocols/kafka/decoder.h"
#include "whylag/events.h"

namespace whylag::session {

// Turns the bytes that the probe has copied into facts. No event that leaves here holds a byte of a record, or a call's
// values.
class Decoding {
 public:
  using Sink = std::function<void(Event&&)>;

  Decoding(Budget budget, Sink sink) : decoder_(budget), sink_(std::move(sink)) {}

  void add(Event&& event);
  // Gives up some memory, if there is any to give.
  bool shed() { return decoder_.shed(); }
  [[nodiscard]] std::uint64_t errors() const { return decoder_.errors(); }

 private:
  kafka::Decoder decoder_;
  calls::Decoder calls_;
  Sink sink_;
};

}  // namespace whylag::session
