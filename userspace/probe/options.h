#pragma once

#include "probe/scope.h"
#include "whylag/budget.h"

namespace whylag::probe {

struct Options {
  Scope scope;
  bool uprobes = true;
  bool payload = true;
  bool tls = false;
  bool jvm_attach = false;
  Duration slow_call = std::chrono::milliseconds{100};
  Budget budget = {};
  Duration snapshot_every = std::chrono::seconds{2};
  bool operations = false;
  std::uint32_t ring_bytes = 8 << 20;  // of each of the two
};

}  // namespace whylag::probe
