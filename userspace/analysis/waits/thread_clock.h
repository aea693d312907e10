#pragma once

#include "analysis/journal.h"
#include "analysis/waits/timeline.h"

namespace whylag::analysis {

// Cuts a thread's wall time into spans, with no gap and no overlap: each call accounts for the time up to `end`.
class ThreadClock {
 public:
  ThreadClock(Tid thread, Instant start, Journal& journal) : thread_(thread), now_(start), journal_(journal) {}

  [[nodiscard]] Instant now() const { return now_; }
  // On the CPU: `parse` while a file's allowance lasts, then `cpu`. For a thread that is known to be sampled, a long
  // time with no sample means that the CPU itself stood still, as when a hypervisor takes it away.
  void run(Instant end);
  // So it cannot have been running for all that time.
  [[nodiscard]] bool lacks_samples_until(Instant end) const;
  // Returns what the sample found it doing.
  Cause run_to_sample(Instant end);
  // A wait that `is_deferred` can be explained only by what follows. It, and all after it, are held back until
  // `settle`.
  void spend(Instant end, const Occupation& what, std::uint32_t count = 0, bool is_deferred = false);
  void settle(std::optional<Reason> explanation = std::nullopt, Tid waker = {});
  [[nodiscard]] Instant held_since(Instant otherwise) const {
    return held_.empty() ? otherwise : held_.front().time.begin;
  }
  // Writes what is held back, and `rest` from there on, as provisional spans that end by `end`.
  void guess_until(Instant end, const std::optional<Occupation>& rest) const;

  void read_file(Reason parse, std::uint64_t bytes);
  void stop_parsing() { parsing_ = {}; }
  [[nodiscard]] const Timeline& recent() const { return recent_; }

 private:
  struct Parsing {
    Reason reason;
    Duration allowance{};
  };

  void write(const ThreadSpan& span);

  Tid thread_;
  Instant now_;
  Journal& journal_;
  Timeline recent_{128};
  std::vector<ThreadSpan> held_;  // those that were deferred are provisional
  Parsing parsing_;
  bool is_sampled_ = false;
};

}  // namespace whylag::analysis
