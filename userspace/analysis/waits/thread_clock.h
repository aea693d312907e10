#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/waits/timeline.h"

namespace whylag::analysis {

// How a thread waited, which says what its wait can mean for a record.
enum class Posture : std::uint8_t {
  running,           // or runnable
  blocked,           // on a disk, a pipe, a timer or a child; or stopped
  on_socket,         // in a call that the call tracker knows
  on_futex,          // for another thread, or for work
  multiplexing,      // for any of several descriptors
  awaiting_records,  // on a client's queue
};

struct Occupation {
  Reason reason = Reason::cpu;
  Posture posture = Posture::running;
  bool is_timed = false;
  Tid waker{};
  std::uint64_t futex = 0;

  [[nodiscard]] bool is_parked() const { return posture >= Posture::on_futex; }
};

// A condition variable alternates between futex words that lie close together.
inline bool are_one_futex(std::uint64_t one, std::uint64_t other) {
  constexpr std::uint64_t kNeighbourhood = 64;
  return std::max(one, other) - std::min(one, other) <= kNeighbourhood;
}

struct ThreadSpan {
  Tid thread{};
  Interval time;
  Occupation what;
  std::uint32_t count = 0;  // how many calls, reads or sleeps it adds
  // A first guess, for a wait that only its end can explain. Another span will cover the same time.
  bool is_provisional = false;
};

// Cuts a thread's wall time into spans, with no gap and no overlap: each call accounts for the time up to `end`.
class ThreadClock {
 public:
  using Sink = std::function<void(const ThreadSpan&)>;

  ThreadClock(Tid thread, Instant start, Sink sink) : thread_(thread), now_(start), sink_(std::move(sink)) {}

  [[nodiscard]] Instant now() const { return now_; }
  // On the CPU: `parse` while a file's allowance lasts, then `cpu`. For a thread that is known to be sampled, a long
  // time with no sample means that the CPU itself stood still, as when a hypervisor takes it away.
  void run(Instant end);
  void run_to_sample(Instant end);
  void spend(Instant end, const Occupation& what, std::uint32_t count = 0) { book(end, what, count, false); }

  // Spends time on a wait that only what follows can explain. It, and all after it, are held back until `settle`.
  void defer(Instant end, const Occupation& unless_explained) { book(end, unless_explained, 0, true); }
  void settle(std::optional<Reason> explanation = std::nullopt, Tid waker = {});
  [[nodiscard]] std::optional<Instant> deferred_since() const;
  // Gives the sink what is held back, and `rest` from there on, as provisional spans that end by `end`.
  void guess_until(Instant end, const std::optional<Occupation>& rest) const;

  void read_file(Reason parse, std::uint64_t bytes);
  void stop_parsing() { parsing_.reset(); }
  [[nodiscard]] Cause cause_of_running() const {
    return parsing_ && parsing_->allowance > Duration::zero() ? Cause::parse : Cause::cpu;
  }

 private:
  struct Held {
    ThreadSpan span;
    bool is_deferred = false;
  };
  struct Parsing {
    Reason reason;
    Duration allowance;
  };

  void book(Instant end, const Occupation& what, std::uint32_t count, bool is_deferred);

  Tid thread_;
  Instant now_;
  Sink sink_;
  std::vector<Held> held_;
  std::optional<Parsing> parsing_;
  bool is_sampled_ = false;
};

}  // namespace whylag::analysis
