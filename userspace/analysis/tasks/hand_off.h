#pragma once

#include "analysis/journal.h"
#include "analysis/tasks/links.h"

namespace whylag::analysis {

// How each thread spent one period.
struct ThreadLoad {
  Tally busy;
  Span in_turns{};              // of that, with a record that a hook saw it take
  bool waited_in_turn = false;  // for a peer or a timer
  std::uint64_t records = 0;
  bool is_in_turn = false;
};
using Loads = std::map<Tid, ThreadLoad>;

// Carries on from the last period's loads, with the entries in time order.
void weigh(std::span<const JournalEntry> entries, const Links& links, const Reasons& reasons, Loads& loads);

// Whether the threads that take a consumer's records work on them, or hand them to others.
class HandOff {
 public:
  // Over one period.
  struct Sample {
    Duration length{};
    std::uint64_t records = 0;
    Span own{};
    bool waited = false;
    Span workers{};   // threads that are linked to its records
    Tally strangers;  // threads that are not, and are busy
  };

  void add(const Sample& sample);
  [[nodiscard]] bool hands_off() const {
    return workers_ > (only_dispatches() ? own_ : std::max(own_, length_ * kBusyShare));
  }
  // Its own threads do next to nothing with a record: no waiting, and under a millisecond of anything else.
  [[nodiscard]] bool only_dispatches() const;
  // A saturated pool is never woken, so a handler that does next to nothing casts suspicion on every busy thread.
  [[nodiscard]] bool suspects_strangers() const { return only_dispatches() && strangers_ > length_ * kBusyShare; }

 private:
  static constexpr double kBusyShare = 0.2;

  double records_ = 0;
  double records_with_waits_ = 0;
  Span length_{};
  Span own_{};
  Span workers_{};
  Span strangers_{};
};

}  // namespace whylag::analysis
