#pragma once

#include <list>
#include <map>
#include <set>
#include <vector>

#include "ledger/consumer.h"
#include "ledger/holdings.h"

namespace whylag::ledger {

// The handler of a consumer that has no hooks: one ledger, and an estimate of when each record was finished.
//
// Each instant is split equally among the threads at work and the calls outstanding. The process is *still* when no
// thread is at work, and at *rest* when it is still, no call is outstanding, and it is fetching again. A rest finishes
// all that has been fetched. Calls that follow one another with no stillness between are a *chain*: one worker that
// has more to do. docs/how-it-works.md has the rest.
class RangeHandler {
 public:
  RangeHandler(Surroundings& surroundings, Consumer& consumer, Instant start);

  // Comes before each of the others, with its time.
  void advance(Instant time);
  void begin_busy(const ThreadBusy& busy);
  // A wait that may be idling. It explains only time in which the consumer is held up.
  void begin_hint(const ThreadBusy& busy, bool is_pollers) { hints_[busy.id] = {busy.reason, is_pollers}; }
  void begin_call(const CallBegun& call);
  // A request to a peer that has never answered, which may be a sink for logs.
  void begin_doubtful_call(const CallBegun& call);
  void end(std::uint64_t id);
  void on(const FetchSent& sent);
  void on(const FetchReturned& returned);
  void on(const RecordsArrived& arrived);
  void on(const OffsetsCommitted& committed);
  void on(const RebalanceBegun& begun);
  void on(const GoMark& mark);
  void on(const EventsLost& lost);
  // Lists what is in progress. Unless it is the last time, all goes on afterwards.
  void close(bool is_last);
  void restart();

  [[nodiscard]] bool is_waiting_for(std::uint64_t id) const {
    return busy_.contains(id) || calls_.contains(id) || stray_calls_.contains(id) || hints_.contains(id) ||
           pauses_.contains(id);
  }
  [[nodiscard]] const Work* work_in_hand() const { return in_hand_.records.empty() ? nullptr : &in_hand_; }
  void complete(ConsumerReport& report) const;
  [[nodiscard]] std::size_t size() const { return holdings_.unfinished().size(); }
  // Most of its records were worked on by the goroutine that a hook saw take them.
  [[nodiscard]] bool is_exact() const { return marks_.own_works > marks_.other_works; }

 private:
  // How long a client may keep a record to itself with nothing to show for it.
  static constexpr Duration kTakingTime = std::chrono::milliseconds{200};

  struct Call {
    Reason reason = Reason::unknown;
    Instant begun;
    bool is_doubtful = false;
    Span paused_before{};
  };
  struct Hint {
    Reason reason = Reason::unknown;
    bool is_pollers = false;
  };
  struct Chain {
    std::optional<std::uint64_t> open_call;
    std::uint64_t caller = 0;
    std::vector<Instant> call_ends;
    Instant last_call_begun;
    Floors floors;
    // The partitions of the records that set it off, and the one record that is taken to be its own.
    std::set<TopicPartition> partitions;
    std::optional<std::uint64_t> record;
  };
  // Time with records in hand and no call outstanding.
  struct Stretch {
    Instant begun;
    Floors floors;
    Tally causes;
  };

  struct Stall {
    Interval time;
    Floors floors;
    Instant fetched_by;
    Tally causes;
    bool in_progress = false;
    bool has_offsets = true;
  };

  // What the hooks in a Go client say.
  struct Marks {
    std::optional<ClientHandle> goroutine;
    std::optional<Work> work;
    std::map<TopicPartition, Offset> last_done;
    bool is_whole_poll = false;
    bool began_amid_calls = false;
    bool has_call = false;
    bool is_polling = false;
    bool are_shared = false;  // by several goroutines, whose time cannot be told apart
    std::uint64_t own_works = 0;
    std::uint64_t other_works = 0;
  };

  [[nodiscard]] bool is_marked_done(const Holdings::Held& held) const;
  void begin_marked_work(bool is_whole_poll);
  void end_marked_work();
  void close_marked_work();
  void forget_stalls_since(Instant time);
  void spend(Instant end);
  [[nodiscard]] Reason hinted_reason() const;
  [[nodiscard]] Tally causes_of(const Call& call) const;
  void on_still(Instant since);
  void end_chain(std::list<Chain>::iterator chain, Instant time);
  Chain& chain_for(std::uint64_t caller);
  void finish(const std::vector<Record>& records, std::span<const Instant> call_ends, Instant by);
  void finish_provisionally(const std::vector<Record>& records, std::span<const Instant> call_ends, Instant by);
  void confirm_finished();
  [[nodiscard]] Holdings::Chooser what_can_be_done() const;
  void finish_what_can_be_done();
  void end_stretch();
  void add_stall(Stall stall);
  void list_stalls(bool even_without_offsets = false);
  void check_pace(std::size_t records, std::size_t calls, Instant time);
  void complete_positions(ConsumerReport& report) const;
  [[nodiscard]] std::optional<whylag::Stall> stall_of_unseen_records() const;
  [[nodiscard]] bool holds_work() const {
    return !holdings_.unfinished().empty() || !has_rested_ || marks_.work || may_hold_more_;
  }
  [[nodiscard]] bool is_fetching(SocketId socket, Instant time) const;
  [[nodiscard]] bool is_fetching(Instant time) const;
  [[nodiscard]] bool awaits_fetch(Instant time) const;
  [[nodiscard]] bool is_long(const Call& wait) const {
    return now_ - wait.begun >= surroundings_.settings.thresholds.slow;
  }
  [[nodiscard]] bool may_be_held_back() const;
  [[nodiscard]] bool is_held_up(Instant time) const;

  Surroundings& surroundings_;
  Consumer& consumer_;
  Holdings holdings_;
  Instant start_;
  Instant now_;
  std::map<std::uint64_t, Call> busy_;
  std::map<std::uint64_t, Hint> hints_;
  std::set<std::uint64_t> pauses_;
  Span paused_{};
  Marks marks_;
  std::map<std::uint64_t, Call> calls_;
  // Calls that no record seems to have set off.
  std::map<std::uint64_t, Call> stray_calls_;
  Tally stray_time_;
  std::list<Chain> chains_;
  // Until the first rest, a later fetch may yet show what was in hand.
  std::vector<Stall> unlisted_stalls_;
  std::optional<Stretch> stretch_;
  std::map<SocketId, Instant> fetch_due_;
  std::optional<Instant> still_since_;
  std::uint64_t arrivals_when_last_still_ = 0;
  std::map<Reason, std::int64_t> calls_with_work_;  // less those without, by peer
  std::set<Tid> calling_threads_;
  std::size_t most_chains_ = 0;
  Instant last_slack_;
  Instant last_finish_;
  Instant last_call_ended_;
  Instant last_answer_;
  Interval long_wait_;  // the last of a thread, as opposed to a call
  Call last_busy_;
  Instant last_busy_ended_;
  std::optional<Instant> first_fetch_;
  // The records since the last call that seemed to need none.
  struct {
    std::size_t records = 0;
    Instant since;
  } uncalled_;
  struct {
    std::size_t records = 0;
    std::size_t calls = 0;
  } paced_;
  // The records last taken for finished, until no call can show that they were not.
  std::vector<Work> provisional_;
  Work in_hand_;
  bool has_rested_ = false;
  bool fetches_ahead_ = false;  // a call has overlapped a fetch, so a rest may be a wait inside a handler
  bool may_hold_more_ = false;  // records were taken for finished with no rest to show it
  std::uint64_t arrivals_before_period_ = 0;
  bool is_rebalancing_ = false;
  bool rests_are_doubtful_ = false;
  bool has_lost_events_ = false;
  Interval blind_;
  bool is_never_idle_ = false;
};

}  // namespace whylag::ledger
