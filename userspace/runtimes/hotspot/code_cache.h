#pragma once

#include "runtimes/checked_cache.h"
#include "runtimes/hotspot/layout.h"

namespace whylag::runtimes::hotspot {

// A piece of generated code. What follows `frame_bytes` is set only for a method.
struct Blob {
  enum class Kind : std::uint8_t { interpreter, java_method, native_method, dispatch_stub, other_stub };

  Kind kind = Kind::other_stub;
  std::uint64_t frame_bytes = 0;  // with the return address. 0 if it has no fixed frame
  Address method = 0;
  Address code = 0;
  Address frame_complete = 0;
  Address stubs = 0;
  Address metadata = 0;
  Address scopes = 0;
  Address pcs = 0;
  Address pcs_end = 0;
  std::uint64_t original_pc_from_sp = 0;

  [[nodiscard]] bool is_method() const { return kind == Kind::java_method || kind == Kind::native_method; }
};

std::optional<Blob> find_blob(const Memory& memory, const Layout& layout, Address pc, Witnesses& witnesses);

}  // namespace whylag::runtimes::hotspot
