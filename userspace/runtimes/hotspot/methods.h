#pragma once

#include "runtimes/checked_cache.h"
#include "runtimes/frames.h"
#include "runtimes/hotspot/layout.h"

namespace whylag::runtimes::hotspot {

// Names places in Java methods, from the classes' metadata. Nothing comes of a place that is not in its method.
class Methods {
 public:
  Methods(const Memory& memory, const Layout& layout) : memory_(memory), layout_(layout), cache_(memory) {}

  std::optional<Frame> at_index(Instant sampled, Address method, std::uint16_t bytecode_index);
  // As an interpreted frame has it: 0 in a native method.
  std::optional<Frame> at_address(Instant sampled, Address method, Address bytecode);
  void shed() { cache_.clear(); }

 private:
  // An index, or an address, which is greater than any index.
  using Place = std::uint64_t;

  std::optional<Frame> find(Instant sampled, Address method, Place place);
  std::optional<Frame> read(Address method, Place place, Witnesses& witnesses) const;
  [[nodiscard]] std::uint32_t line_at(Address table, std::uint64_t bytecode_index) const;

  const Memory& memory_;
  const Layout& layout_;
  CheckedCache<std::pair<Address, Place>, Frame> cache_;
};

}  // namespace whylag::runtimes::hotspot
