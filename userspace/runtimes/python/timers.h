#pragma once

#include "runtimes/python/objects.h"

namespace whylag::runtimes::python {

// The bits of the time at which the loop will complete this future, which tell one sleep from the next at the same
// address. Zero for a loop that is not asyncio's own.
std::uint64_t deadline_of(Objects& objects, Address loop, Address future);

}  // namespace whylag::runtimes::python
