#pragma once

#include "probe/go_functions.h"
#include "probe/programs.h"

namespace whylag::probe {

// A Go executable, and the functions in it that whylag can hook.
class GoProgram {
 public:
  // Nothing if the process is not written in Go.
  static std::optional<GoProgram> of(Pid pid);

  // The linker drops what is never called, so a producer has none of a consumer's functions.
  [[nodiscard]] bool has_consumer() const;
  // An error says why there are no hooks.
  Result<> hook_hand_overs(const Programs& programs, Breakpoints& breakpoints) const;
  // Returns whether the program has crypto/tls.
  Result<bool> hook_tls(const Programs& programs, Breakpoints& breakpoints) const;

 private:
  void add_entry(std::vector<Site>& sites, std::string_view function, std::uint64_t cookie) const;
  void add_returns(std::vector<Site>& sites, std::string_view function, std::uint64_t cookie) const;

  Pid pid_{};
  Descriptor file_;
  std::map<std::string_view, GoFunction> functions_;
};

}  // namespace whylag::probe
