#pragma once

#include <map>

#include "probe/programs.h"

namespace whylag::probe {

// The processes that consumers have started, which are watched because a handler may be waiting for one. A consumer
// whose children make more events than its budget allows has none watched from then on.
class Children {
 public:
  // False if it has been added before.
  bool add_consumer(Pid pid, std::uint32_t kernel_pid, Instant now, const Programs& programs);
  void on_event(Bytes raw);
  // Returns the children that are no longer watched.
  std::vector<Pid> release_costly(Instant now, const Programs& programs);

  [[nodiscard]] bool contains(Pid pid) const { return children_.contains(pid); }

 private:
  struct Consumer {
    std::uint32_t kernel_pid = 0;
    Instant paid_until;
    std::uint64_t unpaid_events = 0;
    bool is_too_costly = false;
  };
  struct Child {
    std::uint32_t kernel_pid = 0;
    Pid consumer{};
  };

  std::map<Pid, Consumer> consumers_;
  std::map<Pid, Child> children_;
};

}  // namespace whylag::probe
