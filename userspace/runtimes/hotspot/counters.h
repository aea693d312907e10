#pragma once

#include <optional>
#include <string>

#include "whylag/basics.h"

namespace whylag::runtimes {

// What a HotSpot JVM publishes of itself in its hsperfdata file.
struct JvmCounters {
  bool has_started = false;
  bool allows_attach = false;
  int version = 0;  // 1 for Java 8 and earlier; 0 if not yet published
};

// Nothing if the bytes are not such a file.
std::optional<JvmCounters> read_jvm_counters(Bytes file);

}  // namespace whylag::runtimes
