#pragma once

#include "analysis/tasks/pool_clock.h"
#include "analysis/tasks/workers.h"

namespace whylag::analysis {

// A pool's slow operations. Each is held back until it is listed, since a hook or a mark may yet name its record.
class PoolStalls {
 public:
  PoolStalls(Accountant& books, const PoolClock& clock, const Workers& workers)
      : books_(books), clock_(clock), workers_(workers) {}

  // The worker's open operation has ended.
  void add(const Workers::Worker& worker, Instant end, bool may_be_named);
  // A hook has shown whose the time since then was.
  void drop_ending_after(Instant time);
  void list();
  // Lists slow work that a mark has shown, in place of its own stall. With none, only if it `is_exact`.
  void list_marked(const Work& work, bool is_exact);

  // Of its open operation.
  [[nodiscard]] SlowWork describe(const Workers::Worker& worker, Instant end) const;

 private:
  Accountant& books_;
  const PoolClock& clock_;
  const Workers& workers_;
  std::vector<SlowWork> held_;
};

}  // namespace whylag::analysis
