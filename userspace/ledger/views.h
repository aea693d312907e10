#pragma once

#include <deque>
#include <memory>

#include "ledger/fetch_history.h"
#include "ledger/process.h"

namespace whylag::ledger {

// One process, followed in two ways at once: thread by thread through its hand-over marks, and as a whole from the
// wire. Marks are exact, but say nothing of records that are handed on to other threads.
class Views {
 public:
  Views(Pid pid, const Settings& settings, Instant first_seen)
      : marked_(pid, settings, first_seen, View::marks),
        wire_(pid, settings, first_seen, View::wire),
        fetches_(settings),
        first_seen_(first_seen),
        period_start_(first_seen) {}

  void add(Observation& observation);
  void close(Instant end, bool is_last) { wire_.close(end, is_last); }
  void restart(Instant now);
  // Until its heartbeats and commits have come round, a new process's consumers cannot be named or told apart.
  [[nodiscard]] bool is_settled(Instant now) const;

  [[nodiscard]] std::size_t size() const { return marked_.size() + wire_.size(); }
  // The same process, knowing only what it is and what its clients are.
  [[nodiscard]] std::unique_ptr<Views> afresh(Pid pid, const Settings& settings, Instant now) const;

  // For each consumer, the view that knows more.
  std::vector<ConsumerReport> report(Instant now);
  [[nodiscard]] const Process& leading() const { return marked_.follows_threads() ? marked_ : wire_; }

 private:
  struct SlowCall {
    Instant answered;
    Tid thread{};
    Stack stack;
  };

  std::vector<ConsumerReport> choose(Instant now);
  void add_stack(SlowWork& work) const;

  Process marked_;
  Process wire_;
  FetchHistory fetches_;
  std::deque<SlowCall> slow_calls_;
  Instant first_seen_;
  Instant born_ = first_seen_;  // before any fresh start
  Instant period_start_;
  std::set<std::optional<std::string>> groups_on_the_wire_;  // in the last report
  ProcessFound identity_;
  std::map<ClientHandle, ClientIdentified> clients_;
  bool has_forgotten_ = false;
};

}  // namespace whylag::ledger
