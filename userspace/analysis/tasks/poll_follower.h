#pragma once

#include <functional>

#include "analysis/context.h"

namespace whylag::analysis {

// Stands in for hooks where TLS hides the wire too. The kernel shows when a client's polling thread is inside a poll
// and when it is at work, and the positions in the client's memory show which records it took in between.
class PollFollower {
 public:
  // `is_late`: events of the thread that came after it have been seen already.
  using Listener = std::function<void(Event hook, bool is_late)>;

  PollFollower(const Context& context, Listener listener) : context_(context), listener_(std::move(listener)) {}

  void on_state(Instant time, const ClientState& state);
  // These come before anything else hears of the thread's event. Only a poll waits for a broker, or talks to one.
  void on_poll(Tid thread, Interval time);
  void on_work(Tid thread, Instant time);
  void on_thread_exited(Tid thread) { pollers_.erase(thread); }

  [[nodiscard]] bool follows(Tid thread) const { return pollers_.contains(thread); }
  // A thread of the client's own does its I/O, so that the poller waits for records on a futex.
  [[nodiscard]] bool has_io_thread(Tid thread) const { return follows(thread) && pollers_.at(thread).has_io_thread; }
  [[nodiscard]] bool follows_any() const { return !pollers_.empty(); }
  // Whether records have been finished since the last call that may have waited longer than was seen.
  bool take_doubt() { return std::exchange(is_in_doubt_, false); }

 private:
  struct Poller {
    Tid thread{};
    ClientHandle client{};
    bool has_io_thread = false;
    std::optional<Instant> polled_until;
    std::optional<Instant> turn_start;
    Instant worked_at;
    Instant idle_at;
    std::optional<Instant> timestamp_seen_at;
    std::optional<Interval> longest_turn;  // of those that have ended with no records to their name
    std::map<TopicPartition, Offset> positions;
    // Taken by then, in a turn that may still be going on.
    std::vector<RecordTaken> unplaced;
    std::vector<KafkaFact> unplaced_batches;
    Instant unplaced_at;
  };

  void note_records(Poller& poller, Instant time, const ClientState& state) const;
  void on_unseen_poll(Poller& poller, Instant time);
  static void end_turn(Poller& poller, Interval turn);
  void place(Poller& poller, Instant turn_start);
  void place_in_past(Poller& poller);
  void tell(const Poller& poller, Instant time, decltype(Event::what) what, bool is_late) const;

  const Context& context_;
  Listener listener_;
  std::map<Tid, Poller> pollers_;
  bool is_in_doubt_ = false;
};

}  // namespace whylag::analysis
