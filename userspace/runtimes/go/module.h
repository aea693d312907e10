#pragma once

#include "runtimes/go/function_table.h"
#include "runtimes/native/memory.h"

namespace whylag::runtimes::go {

// Where the parts of a Go executable lie in its process.
struct Module {
  Address text = 0;
  std::uint64_t text_in_file = 0;
  Address function_data = 0;
  Address types = 0;
  Address types_end = 0;
  Address type_index = 0;  // offsets of types, in the order of their names
  std::uint64_t type_count = 0;
  std::string main_module = {};
};

struct BuildInfo {
  std::string version;
  std::string main_module;
};

BuildInfo build_info_of(const ElfFile& file);

// From the runtime's own record of it. `shift` is how far the file was moved when it was loaded.
std::optional<Module> find_module(const ElfFile& file, const ElfFile::Section& section, const FunctionTable& table,
                                  const Memory& memory, std::uint64_t shift);

}  // namespace whylag::runtimes::go
