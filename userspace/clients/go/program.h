#pragma once

#include "probe/uprobes.h"
#include "runtimes/go/functions.h"

namespace whylag::clients {

// A Go executable, and where breakpoints go in some of its functions.
class GoProgram {
 public:
  // Nothing if the process is not written in Go. The names must outlive it.
  static std::optional<GoProgram> of(Pid pid, std::span<const std::string_view> functions);

  [[nodiscard]] bool has(std::string_view function) const { return functions_.contains(function); }
  [[nodiscard]] const Descriptor& file() const { return file_; }
  // These add nothing for a function that it lacks.
  void add_entry(std::vector<probe::Site>& sites, std::string_view function, std::uint64_t cookie) const;
  void add_returns(std::vector<probe::Site>& sites, std::string_view function, std::uint64_t cookie) const;

 private:
  Descriptor file_;
  std::map<std::string_view, runtimes::GoFunction> functions_;
};

}  // namespace whylag::clients
