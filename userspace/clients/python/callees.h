#pragma once

#include "runtimes/python/bytecode.h"
#include "runtimes/python/task_reader.h"

namespace whylag::clients::python {

using Called = runtimes::python::Tasks::NamedActivation;

struct Callee {
  runtimes::python::Bytecode::Reference reference;
  runtimes::python::Bytecode code;
};

// Before 3.11 a function's name is without its class.
inline std::string plain_name_of(const runtimes::Frame& frame) {
  return frame.function.substr(frame.function.rfind('.') + 1);
}

// The functions of its module, and the methods of its class, that a function names inside its loops.
std::vector<Callee> callees_in_loops(runtimes::python::Objects& objects, const Called& called,
                                     const runtimes::python::Bytecode& code);

}  // namespace whylag::clients::python
