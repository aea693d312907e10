#pragma once

#include <memory>

#include "runtimes/frames.h"
#include "runtimes/hotspot/data_layout.h"
#include "whylag/result.h"

namespace whylag::runtimes::hotspot {

// A running JVM whose threads and classes can be read.
struct Jvm {
  Pid pid{};
  Memory memory;
  Layout layout;
  DataLayout data;
};

// Null if the process has no libjvm.
Result<std::unique_ptr<Jvm>> open_jvm(Pid pid, OpenFile open_file);

}  // namespace whylag::runtimes::hotspot
