#pragma once

#include <map>

#include "ledger/range_handler.h"
#include "ledger/ties.h"

namespace whylag::ledger {

// A process with no hooks. What it does is recorded, and replayed to its consumers' handlers some seconds later,
// by when commits and heartbeats have shown whose each connection and thread is.
class Unhooked {
 public:
  Unhooked(Surroundings& surroundings, Consumers& consumers)
      : surroundings_(surroundings), consumers_(consumers), recorder_(surroundings) {}

  void add(const Observation& observation);
  void close(Instant end, bool is_last);
  void restart();

  [[nodiscard]] std::size_t size() const;

  // These answer only after `close`.
  [[nodiscard]] const Work* work_for(const Consumer& consumer) const;
  void complete(ConsumerReport& report, const Consumer& consumer) const;

 private:
  void replay_until(Instant time);
  void replay(const ThreadBusy& busy, Ties& ties);
  void replay(CallBegun call, Ties& ties);
  void replay(const Ended& ended, Ties& ties);
  void replay(const OffsetsCommitted& committed, Ties& ties);
  void replay(const RebalanceBegun& begun, Ties& ties);
  void replay(const EventsLost& lost, Ties& ties);
  void replay(const GoMark& mark, Ties& ties);
  static void replay(const ThreadSampled& sample, Ties& ties);
  [[nodiscard]] bool may_be_to_broker(const CallBegun& call) const;
  template <typename Fetch>
  void replay(const Fetch& fetch, Ties& ties);
  RangeHandler& handler_of(Consumer& consumer);

  Surroundings& surroundings_;
  Consumers& consumers_;
  Recorder recorder_;
  std::map<const Consumer*, RangeHandler> handlers_;
  std::optional<Instant> start_;
  std::map<ClientHandle, Consumer*> goroutines_;
  Instant replayed_;
  Tally busy_elsewhere_;
};

}  // namespace whylag::ledger
