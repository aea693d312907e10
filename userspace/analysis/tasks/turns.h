#pragma once

#include <functional>

#include "analysis/work.h"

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

  Turns(Tid handler, Instant start, Listener listener)
      : listener_(std::move(listener)), work_{.handler = handler, .start = start, .began_before_window = true} {}

  void on(Instant time, const Event& hook);
  // Ends the turn, as the next poll would.
  void end(Instant time, Phase next);
  // The turn's end will not be seen. Returns what was in hand.
  Work abandon(Instant time);

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] const Work& in_hand() const { return work_; }
  [[nodiscard]] bool holds_records() const { return !work_.records.empty() || work_.looped_over; }

 private:
  // The application's loop over the records of one poll. One that does next to nothing with each may only be copying
  // them, so such works are withheld until a later one takes real work, or the next poll comes.
  struct Loop {
    bool is_poll_known = false;
    std::map<std::pair<TopicPartition, Offset>, Record> unfinished = {};
    std::vector<Work> withheld = {};
    std::vector<Record> finished = {};
  };

  void reach(Instant time, Record record);
  void end_record(Instant time);
  void release_withheld();
  void take_unfinished();
  void leave_loop();
  void begin(Instant time);

  Listener listener_;
  Phase phase_ = Phase::unseen;
  Work work_;
  std::optional<Loop> loop_;
  bool is_in_loop_ = false;  // the work is one record of the loop
};

}  // namespace whylag::analysis
