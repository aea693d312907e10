#pragma once

#include <deque>

#include "ledger/fetch_history.h"
#include "ledger/process.h"

namespace whylag::ledger {

// One process, followed in two ways at once: thread by thread through its hand-over marks, and as a whole from the
// wire. Marks are exact, but say nothing of records that are handed on to other threads.
class Views {
 public:
  Views(Pid pid, const Settings& settings)
      : marked_(pid, settings, View::marks), wire_(pid, settings, View::wire), fetches_(settings) {}

  void add(Observation observation);
  void close(Instant end) { wire_.close(end); }
  void restart(Instant now) {
    marked_.restart(now);
    wire_.restart(now);
  }

  // For each consumer, the view that knows more.
  [[nodiscard]] std::vector<ConsumerReport> report(Instant now) const;
  [[nodiscard]] const Process& leading() const { return marked_.follows_threads() ? marked_ : wire_; }

 private:
  struct SlowCall {
    Instant answered;
    Tid thread{};
    Stack stack;
  };

  [[nodiscard]] std::vector<ConsumerReport> choose(Instant now) const;
  void add_stack(SlowWork& work) const;

  Process marked_;
  Process wire_;
  FetchHistory fetches_;
  std::deque<SlowCall> slow_calls_;
};

}  // namespace whylag::ledger
