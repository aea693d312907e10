// What a function's instructions refer to by name, and where they loop.
#pragma once

#include "runtimes/python/objects.h"

namespace whylag::runtimes::python {

struct Bytecode {
  // Of a global, or of an attribute.
  struct Reference {
    std::uint64_t place = 0;
    std::uint32_t line = 0;
    std::string name;
    bool is_attribute = false;
    std::string owner = {};  // the variable or attribute that has it; empty if that is some other expression
    bool is_called = false;  // before 3.11, known only of a method with no keywords
  };
  struct Loop {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool holds(std::uint64_t place) const { return begin <= place && place <= end; }
  };

  std::vector<Reference> references;
  std::vector<Loop> loops;  // none overlaps another

  // The outermost.
  [[nodiscard]] std::optional<Loop> loop_around(std::uint64_t place) const;
};

// Nothing if an instruction is unknown, as when a debugger or a profiler has put its own in.
std::optional<Bytecode> bytecode_of(Objects& objects, Address code);
// Zero unless it is a function.
Address code_of_function(Objects& objects, Address function);

}  // namespace whylag::runtimes::python
