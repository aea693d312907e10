#pragma once

#include <msgpack/object_fwd_decl.hpp>
#include <optional>

#include "capture/deltas.h"
#include "capture/format.h"

namespace whylag::capture {

// MessagePack to entries. Nothing for a value of the wrong type, or outside its type's range.
class Decoder {
 public:
  std::optional<Header> decode_header(const msgpack::object& packed);
  std::optional<Entry> decode_entry(const msgpack::object& packed);

 private:
  class Unpacker;

  InstantDeltas instants_;
  Deltas timestamps_;
  Deltas offsets_;
};

}  // namespace whylag::capture
