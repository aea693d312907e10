#pragma once

#include "ledger/process.h"

namespace whylag::ledger {

// One process, followed in two ways at once: thread by thread through its hand-over marks, and as a whole from the
// wire. Marks are exact, but say nothing of records that are handed on to other threads.
class Views {
 public:
  Views(Pid pid, const Settings& settings) : marked_(pid, settings, View::marks), wire_(pid, settings, View::wire) {}

  void add(Observation observation);
  void close(Instant end) { wire_.close(end); }

  // For each consumer, the view that knows more.
  [[nodiscard]] std::vector<ConsumerReport> report(Instant now) const;
  [[nodiscard]] const Process& leading() const { return marked_.follows_threads() ? marked_ : wire_; }

 private:
  Process marked_;
  Process wire_;
};

}  // namespace whylag::ledger
