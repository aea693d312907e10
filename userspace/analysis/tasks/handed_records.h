#pragma once

#include <deque>

#include "analysis/context.h"

namespace whylag::analysis {

// The record that each worker thread has in hand, where a hook shows that.
class HandedRecords {
 public:
  explicit HandedRecords(const Context& context) : context_(context) {}

  void on_handed(const Event& at, const RecordHanded& handed);
  void on_thread_exited(const Event& at) { on_handed(at, {}); }
  // Puts the record in the place of the work's ranges, if the thread held that one alone throughout.
  void name_record(Tid thread, SlowWork& work) const;

 private:
  struct Held {
    Tid thread{};
    Interval time;
    RecordTaken record;
    bool is_whole_task = false;
    bool is_alone = true;
  };

  const Context& context_;
  std::map<Tid, Held> present_;
  std::deque<Held> slow_;
};

}  // namespace whylag::analysis
