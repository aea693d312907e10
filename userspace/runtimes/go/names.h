#pragma once

#include "runtimes/frames.h"

namespace whylag::runtimes::go {

// What tells the application's source files from others.
struct Sources {
  std::string standard_library;  // its folder, which is empty after -trimpath
  std::string main_module;

  [[nodiscard]] bool is_library(std::string_view path) const;
};

// `name` has its whole import path.
Frame frame_of(std::string_view name, std::string_view path, std::int32_t line, const Sources& sources);
// Go's own dump leaves out the runtime's inner functions.
bool is_in_dumps(std::string_view name);
// Also under a vendor's path.
bool is_named(std::string_view name, std::string_view wanted);

}  // namespace whylag::runtimes::go
