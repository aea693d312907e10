// Where a Python function takes records, by the names in its code. No variable is read, so a consumer's poll() is told
// from a producer's, a pipe's or a process's by what the code calls it, and by what else the code does with it.
#pragma once

#include "runtimes/python/bytecode.h"

namespace whylag::clients::python {

using runtimes::python::Bytecode;

// Whether it refers to a method by which one of the clients gives records.
bool is_poll(const Bytecode& code, const Bytecode::Reference& reference);

}  // namespace whylag::clients::python
