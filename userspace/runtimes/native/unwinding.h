#pragma once

#include "runtimes/native/code_map.h"

namespace whylag::runtimes::native {

struct Unwound {
  std::vector<Site> sites;  // innermost first
  bool is_whole = false;
};

// Of a thread that is in a system call. Only return addresses and saved frame pointers are read from its stack.
Unwound unwind(CodeMap& code, const Memory& memory, Address instruction, Address stack_pointer);

}  // namespace whylag::runtimes::native
