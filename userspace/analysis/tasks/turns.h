#pragma once

#include <functional>

#include "analysis/tasks/record_loop.h"

namespace whylag::analysis {

// One task's way through its polls, as hooks show it. A turn is all that it does with one record, or with a batch.
class Turns {
 public:
  enum class Phase : std::uint8_t { unseen, polling, returned };
  struct Listener {
    std::function<void(Work)> finished;
    // More than copying the record, or handing it on.
    std::function<bool(Interval)> is_real_work;
  };

  Turns(Tid handler, Instant start, Phase phase, Listener listener);

  void on(Instant time, const Event& hook);
  // Ends the turn, as the next poll would.
  void end(Instant time, Phase next);
  // The turn's end will not be seen. Returns what was in hand.
  Work abandon(Instant time);

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const Work& in_hand() const { return work_; }
  [[nodiscard]] bool holds_records() const { return !work_.records.empty() || work_.looped_over; }

 private:
  void reach(Instant time, Record record);
  void end_record(Instant time);
  void leave_loop();
  void begin(Instant time);

  Listener listener_;
  Phase phase_;
  Work work_;
  std::optional<RecordLoop> loop_;
  bool is_in_loop_ = false;  // the work is one record of the loop
};

}  // namespace whylag::analysis
