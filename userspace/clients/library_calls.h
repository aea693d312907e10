#pragma once

#include "runtimes/frames.h"

namespace whylag::clients {

// Whether a task with this stack waits inside a library's remote call, which another task makes for it.
bool is_in_remote_call(const runtimes::Frames& stack);

}  // namespace whylag::clients
