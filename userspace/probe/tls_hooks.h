#pragma once

#include <set>
#include <string>

#include "probe/go_hooks.h"

namespace whylag::probe {

// The breakpoints in one process's TLS libraries.
class TlsHooks {
 public:
  // Hooks the libraries that are not yet hooked. An error says why none is, with the remedy.
  Result<> attach(const Programs& programs, Pid pid, const std::optional<GoProgram>& go);
  Breakpoints release() { return std::exchange(hooks_, {}); }

 private:
  Result<bool> attach_to_openssl(const Programs& programs, Pid pid, const Descriptor& file);

  Breakpoints hooks_;
  std::set<std::string> searched_files_;
  bool is_hooked_ = false;
};

}  // namespace whylag::probe
