#pragma once

#include <map>
#include <vector>

#include "whylag/basics.h"

namespace whylag::runtimes {

// As whylag's own PID namespace numbers them.
std::vector<Tid> threads_of(Pid pid);

// A runtime in a container knows its threads by other numbers than whylag does.
class ThreadIds {
 public:
  explicit ThreadIds(Pid pid);

  // Zero if the process has no such thread.
  Tid seen_from_outside(std::uint32_t own_id);

 private:
  Pid pid_;
  bool is_nested_;
  std::map<Tid, std::uint32_t> own_ids_;
};

}  // namespace whylag::runtimes
