#pragma once

#include <linux/types.h>

#include "runtimes/go/code.h"

namespace whylag::runtimes::go {

struct NamedSample {
  std::size_t native_count = 0;  // of the innermost addresses, which are not Go's
  Frames own;
};

// `addresses` is where a thread was, then the return addresses that its frame pointers led to.
NamedSample name_sample(Code& code, std::span<const __u64> addresses);

}  // namespace whylag::runtimes::go
