#pragma once

#include "runtimes/tasks.h"

namespace whylag::clients {

// What the task waits for, where the library that it waits in knows better than its runtime: for the reply to a call
// that another task makes for it, or for a free place in a pool.
Awaiting awaiting_in_library(const runtimes::Task& task);
// Of such a call, where the library speaks only one.
Protocol protocol_in_library(const runtimes::Task& task);

}  // namespace whylag::clients
