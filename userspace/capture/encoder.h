#pragma once

#include "capture/deltas.h"
#include "capture/format.h"

namespace whylag::capture {

// Entries to MessagePack. Each result is valid until the next call.
class Encoder {
 public:
  std::string_view encode(const Header& header);
  // Nothing for an event that holds record bytes.
  std::string_view encode(const Entry& entry);

 private:
  class Packer;

  std::string packed_;
  InstantDeltas instants_;
  Deltas timestamps_;
  Deltas offsets_;
};

}  // namespace whylag::capture
