#pragma once

#include <list>

#include "analysis/context.h"
#include "analysis/partitions/in_flight.h"
#include "analysis/recent_share.h"
#include "analysis/tasks/operation.h"

namespace whylag::analysis {

// Times a pool's records by its operations. A stint is a series of operations with no pause between them, and so one
// worker's. It begins with the record that has just come, and goes on to one that waits whenever it has made a record's
// usual calls.
class Stints {
 public:
  enum class Sight : std::uint8_t {
    seen,
    read,     // in a reading of a runtime's memory, and so up to kAnswerGrace after it began
    supposed  // nothing is seen to run or wait, but the client has not asked for more
  };

  explicit Stints(const Context& context) : context_(context) {}

  void note_arrivals(const InFlight& in_flight);
  void begin(OperationId id, Operation::Kind kind, Instant time, Reason peer = {}, Sight sight = Sight::seen);
  void end(OperationId id, Instant time);
  // It has turned out to be no record's.
  void dismiss(OperationId id);
  // Until the consumer has caught up.
  void lose_track();
  void settle(Instant now, bool is_last);

  // It is in a stint that goes on, or seems to wait for one.
  [[nodiscard]] bool is_unfinished(const Record& record, Instant now) const;
  // Brings an estimate for one record within the bounds that its stint shows. Returns the upper one, if there is one.
  std::optional<Instant> narrow(Work& work);
  [[nodiscard]] bool does_each_call() const;
  // Short pauses have been shown to be waits for the next record.
  [[nodiscard]] bool awaits_records() const;

 private:
  struct Waiting {
    Arrival arrival{};
    TopicPartition partition;
    Instant arrived;
    bool was_put_aside = false;  // it set no stint off, and none that it could wait for was going on
    bool is_overtaken = false;   // these come first
  };
  struct Step : Operation {
    OperationId id;
    Reason peer;
    Sight sight = Sight::seen;
  };
  // A stint's work on one record.
  struct Turn {
    std::optional<Waiting> record;
    std::vector<Step> steps;
    std::size_t calls = 0;
  };
  struct Stint {
    [[nodiscard]] const Step& last_step() const { return turns.back().steps.back(); }
    [[nodiscard]] Instant idle_since() const { return last_step().time.end; }

    Instant began;
    std::vector<Turn> turns;
    std::optional<OperationId> open;
    bool is_cut = false;  // its first turns have been concluded
  };
  // What most records set off.
  struct Routine {
    bool operator==(const Routine&) const = default;

    Reason first_peer;
    std::size_t calls = 0;
  };
  struct Finish {
    Instant start;
    Instant earliest;
    std::optional<Instant> latest;  // none if its stint went on
    Instant latest_together;        // of the records that came with it
  };

  Stint* find_resumed(const Step& step);
  Stint* find_followed(const Step& step);
  void note_pause(Interval pause);
  // A record that came `since` then may have set the step off.
  std::optional<Waiting> take_first(const Step& step, Instant since);
  std::optional<Waiting> take_next(const Stint& stint, Instant time);
  Waiting take(const std::deque<Waiting>::iterator& record);
  void pass_over(Instant before);
  void close(const Stint& stint);
  void cut(Stint& stint, std::size_t turns);
  void conclude(const Stint& stint, std::size_t turns, bool is_closed);
  void learn(const Turn& turn);

  [[nodiscard]] std::size_t usual_calls() const { return std::max<std::size_t>(routine_.calls, 1); }
  [[nodiscard]] bool is_apart(const Step& step, const Stint& stint) const;
  [[nodiscard]] bool may_begin_turn(const Step& step) const;
  [[nodiscard]] bool may_follow(const Step& step, const Stint& stint) const;
  [[nodiscard]] std::optional<Interval> pause_between_records(const Stint& stint, const Step& next) const;
  [[nodiscard]] std::optional<Instant> first_arrival_in(Interval time) const;
  [[nodiscard]] bool do_records_end_pauses(double fewest) const;
  [[nodiscard]] bool is_prompted(Instant time) const;
  [[nodiscard]] bool is_busy_since(Instant time) const;
  [[nodiscard]] Interval end_of(const Turn& turn) const;

  const Context& context_;
  std::deque<Waiting> waiting_;
  std::list<Stint> stints_;
  std::set<Arrival> in_turns_;
  std::map<Arrival, Finish> finishes_;
  Arrival next_arrival_{};
  Instant last_arrived_ = Instant::min();
  bool has_lost_track_ = false;
  Routine routine_;
  int routines_lead_ = 0;
  RecentShare called_;
  RecentShare pauses_for_records_;
  RecentShare unprompted_;  // of the stints that begin with none going on
};

}  // namespace whylag::analysis
