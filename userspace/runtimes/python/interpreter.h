#pragma once

#include "runtimes/frames.h"
#include "runtimes/python/layout.h"
#include "whylag/result.h"

namespace whylag::runtimes::python {

struct Interpreter {
  Layout layout;
  Mapping code;
};

// Nothing if the process has no CPython.
Result<std::optional<Interpreter>> find_interpreter(Pid pid, OpenFile open_file);

}  // namespace whylag::runtimes::python
