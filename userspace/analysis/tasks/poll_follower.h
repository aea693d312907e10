#pragma once

#include <functional>

#include "analysis/tasks/positions.h"

namespace whylag::analysis {

// Stands in for hooks where TLS hides the wire too. The kernel shows when a client's polling thread is inside a poll
// and when it is at work, and the positions in the client's memory show which records it took in between.
class PollFollower {
 public:
  // `is_late`: events of the thread that came after it have been seen already.
  using Listener = std::function<void(Event hook, bool is_late)>;

  struct WaitSigns {
    bool is_for_clients_thread = false;
    // What was read of the thread during the wait, and at any time. Either may be null.
    const TaskSeen* seen = nullptr;
    const TaskSeen* last_seen = nullptr;
  };

  PollFollower(const Context& context, Listener listener) : context_(context), listener_(std::move(listener)) {}

  // Until the client's traffic has shown whether it needs following.
  void note_start(Instant time, const ClientState& state);
  void on_state(Instant time, const ClientState& state);
  // These come before anything else hears of the thread's event.
  void on_transfer(const Event& at, const Transfer& transfer);
  void on_wait(const Event& at, const Wait& wait, const WaitSigns& signs);
  void on_work(Tid thread, Instant time);
  // Real hooks have come.
  void stop() { pollers_.clear(); }
  void on_thread_exited(Tid thread) { pollers_.erase(thread); }

  [[nodiscard]] bool follows(Tid thread) const { return pollers_.contains(thread); }
  [[nodiscard]] bool follows_any() const { return !pollers_.empty(); }
  // Whether records have been finished since the last call that may have waited longer than was seen.
  bool take_doubt() { return std::exchange(is_in_doubt_, false); }

 private:
  struct Poller {
    Tid thread{};
    ClientHandle client{};
    bool has_io_thread = false;  // which does the client's I/O, so that the poller waits for records on a futex
    std::optional<Instant> polled_until;
    std::optional<Instant> turn_start;
    Instant worked_at;
    Instant idle_at;
    std::optional<Instant> timestamp_seen_at;
    std::optional<Interval> longest_turn;  // of those that have ended with no records to their name
    std::uint64_t last_sent_on = 0;        // if that was to a broker
    std::uint64_t commit_socket = 0;
    std::uint64_t awaited = 0;  // the socket of the commit that it waits for
    Instant commit_seen_at;
    Stack commit_stack;
    Positions positions;
    // Taken by then, in a turn that may still be going on.
    std::vector<RecordTaken> unplaced;
    std::vector<KafkaFact> unplaced_batches;
    Instant unplaced_at;
  };

  void on_poll(Tid thread, Interval time);
  void on_unseen_poll(Poller& poller, Instant time);
  static void end_turn(Poller& poller, Interval turn);
  void place(Poller& poller, Instant turn_start);
  void place_in_past(Poller& poller);
  void tell(const Poller& poller, Instant time, decltype(Event::what) what, bool is_late) const;

  const Context& context_;
  Listener listener_;
  std::map<Tid, Poller> pollers_;
  std::map<ClientHandle, Positions> starts_;  // of those that have no poller yet
  bool is_in_doubt_ = false;
};

}  // namespace whylag::analysis
