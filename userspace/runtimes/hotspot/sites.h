#pragma once

#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/scopes.h"

namespace whylag::runtimes::hotspot {

// An address in generated code. In a compiled method it stands for that method's frame and those inlined into it.
struct Site {
  Blob blob;
  std::vector<Frame> frames;  // innermost first
};

std::size_t weight_of(const Site& site);

class Sites {
 public:
  Sites(const Memory& memory, const Layout& layout, Methods& methods)
      : memory_(memory), layout_(layout), methods_(methods), returns_(memory) {}

  // In a Java method it has no frames unless a call returns there.
  std::optional<Site> returned_to(Instant sampled, Address pc);
  // Where a thread was interrupted. The first frame's line says nothing.
  std::optional<Site> running_at(Instant sampled, Address pc);
  void shed() { returns_.clear(); }

 private:
  using FindScopes = decltype(scopes_at);

  std::optional<Site> read(Instant sampled, Address pc, FindScopes& find_scopes, Witnesses& witnesses);

  const Memory& memory_;
  const Layout& layout_;
  Methods& methods_;
  CheckedCache<Address, Site> returns_;
};

}  // namespace whylag::runtimes::hotspot
