// What a process did in one period. A wait is told only as it ends, and whose a connection is shows only later, so
// the consumers are told at the period's end, in time order.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "analysis/waits/call_tracker.h"
#include "analysis/waits/thread_clock.h"

namespace whylag::analysis {

struct CallBegan {
  Call call;
};
struct CallEnded {
  Call call;
  bool was_answered = true;
};
struct GcPause {
  Instant end;
};
struct Sampled {
  Tid thread{};
  Cause cause = Cause::cpu;
  std::unique_ptr<const Stack> stack;
};
// An event that needed no classifying.
struct Told {
  std::unique_ptr<const Event> event;
  Instant last_looked;  // when its thread was last heard of before
};

struct JournalEntry {
  Instant time;
  std::variant<ThreadSpan, CallBegan, CallEnded, GcPause, Sampled, Told> what;
};

using Journal = std::vector<JournalEntry>;

}  // namespace whylag::analysis
