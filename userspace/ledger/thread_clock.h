#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ledger/timeline.h"

namespace whylag::ledger {

// Cuts a thread's wall time into segments, with no gap and no overlap: each call accounts for the time up to `end`.
class ThreadClock {
 public:
  using Sink = std::function<void(const Segment&)>;

  ThreadClock(Instant start, Sink sink) : now_(start), sink_(std::move(sink)) {}

  [[nodiscard]] Instant now() const { return now_; }

  // On the CPU: `parse` while a file's allowance lasts, then `cpu`. For a thread that is known to be sampled, a long
  // time with no sample means that the CPU itself stood still, as when a hypervisor takes it away.
  void run(Instant end);
  void run_to_sample(Instant end);
  void spend(Instant end, Reason reason, std::uint64_t count = 0);
  void count(Reason reason) { spend(now_, reason, 1); }

  // Spends time on a wait that only what follows can explain. It, and all after it, are held back until `settle`.
  void defer(Instant end, Reason unless_explained);
  void settle(std::optional<Reason> explanation = std::nullopt);
  [[nodiscard]] std::optional<Instant> deferred_since() const;

  void read_file(Reason parse, std::uint64_t bytes);
  void stop_parsing() { parsing_.reset(); }
  [[nodiscard]] Cause cause_of_running() const {
    return parsing_ && parsing_->allowance > Duration::zero() ? Cause::parse : Cause::cpu;
  }

 private:
  struct Held {
    Segment segment;
    bool is_deferred = false;
  };
  struct Parsing {
    Reason reason;
    Duration allowance;
  };

  void compute(Instant end);
  void book(Instant end, Reason reason, std::uint64_t count, bool is_deferred);

  Instant now_;
  Sink sink_;
  std::vector<Held> held_;
  std::optional<Parsing> parsing_;
  bool is_sampled_ = false;
};

}  // namespace whylag::ledger
