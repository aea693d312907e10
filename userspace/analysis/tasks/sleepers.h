#pragma once

#include <deque>

#include "analysis/journal.h"

namespace whylag::analysis {

// Tasks that are seen only while they sleep, and that nothing in memory ties to a record. Those at one place in the
// code hold records if their sleeps begin with a record, or with the reply to its call, more often than chance allows.
class Sleepers {
 public:
  explicit Sleepers(Instant start) : start_(start) {}

  void on_records(Instant time);
  void on_call(Instant time, const Call& call);
  // False for such a task unless it is known to hold a record, and then it is made a worker.
  bool admit(Instant time, TaskSeen& seen);

  // One that may hold a record has lately slept for so long.
  [[nodiscard]] bool may_have_held_for(Duration time, Instant now) const;

 private:
  struct Place {
    double odds = 1;  // that its sleeps are records'
    Interval last_prompted;
  };
  struct Sleeper {
    bool is_prompted = false;
    bool is_worker = false;
  };

  void add_prompt(Interval time);
  [[nodiscard]] bool is_prompted(Instant time) const;
  [[nodiscard]] double chance_of_prompt(Instant now) const;

  Instant start_;
  std::deque<Interval> prompts_;  // the times in which what a record sets off would begin
  std::set<CallId> prompted_calls_;
  std::map<Stack, Place> places_;
  std::map<TaskId, Sleeper> sleepers_;
};

}  // namespace whylag::analysis
