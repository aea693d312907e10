#pragma once

#include "analysis/accountant.h"

namespace whylag::analysis {

// Follows a handler whose hooks are suspended, by samples of the head of its queue. The queue holds records in the
// order of their arrival, so all that arrived before its head have been taken. While the head stands still, the handler
// is stalled on a record just before it.
class QueueFollower {
 public:
  // Up to `most_in_hand` records that it has taken may be unfinished.
  QueueFollower(Accountant& books, Tid handler, Instant start, std::uint64_t most_in_hand);

  // The head had not moved by `unmoved_until`.
  void on_sample(Instant time, Instant unmoved_until, std::optional<Record> head);
  void on_idle(Interval idle);
  // The hooks are back. Until they see a record taken, what the client has handed over went by unseen.
  void on_idle_with_hooks(Interval idle);
  void on_taken(Instant time, const Record& record);
  void end_stall(Instant time);
  // Lists the stalls that are waiting for later samples to close their ranges.
  void list_stalls(Instant now, bool is_last);

  [[nodiscard]] std::optional<SlowWork> stall_in_progress(Instant now) const;
  [[nodiscard]] const std::optional<Record>& head() const { return head_; }
  [[nodiscard]] bool is_spent() const { return is_overtaken_ && stalls_.empty(); }

 private:
  struct LastSample {
    std::optional<WallTime> timestamp;
    Instant time;
  };

  [[nodiscard]] bool is_own(const TopicPartition& key) const {
    return books_.accounts.may_be_handled_by(key, handler_);
  }
  [[nodiscard]] std::vector<OffsetRange> ranges_in_hand() const;

  [[nodiscard]] SlowWork closed(SlowWork stall) const;
  void pass_to(Instant time, const Record& record);
  void pass_last_unseen(Instant idle);
  void end_ranges_before(const TopicPartition& partition, Offset offset);
  void pass_unseen(Instant time, const Record& head);
  void finish(std::vector<Record> records, Instant by);

  Accountant& books_;
  Tid handler_;
  std::uint64_t most_in_hand_;
  std::optional<Record> head_;
  std::optional<Instant> idle_since_;  // for the first time since the last record that was sampled
  std::optional<Instant> still_since_;
  bool is_overtaken_ = false;  // the hooks have seen a record since
  Instant moving_since_;
  // No record below these, or that arrived before this, can be in hand.
  std::map<TopicPartition, Offset> floors_;
  Instant in_hand_arrived_after_ = Instant::min();
  std::map<TopicPartition, LastSample> last_samples_;
  std::vector<SlowWork> stalls_;
};

}  // namespace whylag::analysis
