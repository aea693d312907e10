#pragma once

#include "runtimes/frames.h"

namespace whylag::runtimes {

// Whether the frame is the runtime's or a well-known library's, and so not the application's own.
bool is_library(const Frame& frame);

}  // namespace whylag::runtimes
