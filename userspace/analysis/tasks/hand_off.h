#pragma once

#include "analysis/tasks/links.h"

namespace whylag::analysis {

// Whether the threads that take a consumer's records work on them, or hand them to others.
class HandOff {
 public:
  // A worker is linked to the consumer's records, and a stranger to nobody's.
  enum class Part : std::uint8_t { taker, worker, stranger };
  using Parts = std::map<Tid, std::pair<Part, const ThreadLinks*>>;

  // One period's entries, in time order. Calls are owed if records that usually get one have had none.
  void add(std::span<const JournalEntry> entries, Duration length, const Parts& threads, bool are_calls_owed,
           const Context& context);

  [[nodiscard]] bool hands_off() const {
    return load_.workers > (only_dispatches() ? load_.own : std::max(load_.own, load_.length * kBusyShare));
  }
  // Its own threads do next to nothing with a record: no waiting, and of anything else under a millisecond, or less
  // than its workers wait.
  [[nodiscard]] bool only_dispatches() const {
    return load_.records > 0 && load_.records_with_waits < load_.records / 4 &&
           load_.own < std::max(Span{kNextToNothing} * load_.records, load_.workers_waits);
  }
  // A saturated pool is never woken, so a handler that does next to nothing casts suspicion on every busy thread.
  [[nodiscard]] bool suspects_strangers() const {
    return only_dispatches() && load_.strangers > load_.length * kBusyShare;
  }
  [[nodiscard]] const Tally& work_of_strangers() const { return work_of_strangers_; }

 private:
  static constexpr double kBusyShare = 0.2;

  struct Load {
    double records = 0;
    double records_with_waits = 0;  // for a peer or a timer
    Span length{};
    Span own{};  // with a record that a hook saw them take
    Span workers{};
    Span strangers{};
    Span workers_waits{};
  };

  void learn(const Load& now, bool has_waited, bool are_calls_owed);
  void follow_turns(const Event& event, const Parts& threads, Load& load);

  Load load_;  // in which each period counts for more than the one before
  Tally work_of_strangers_;
  std::map<Tid, double> in_turn_;  // with the records of the turn, until it has had a wait
};

}  // namespace whylag::analysis
