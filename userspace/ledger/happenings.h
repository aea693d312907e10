// What a process with no hooks is seen to do, as moments that can be replayed in order.
#pragma once

#include <variant>
#include <vector>

#include "ledger/work.h"

namespace whylag::ledger {

enum class Effort : std::uint8_t {
  work,         // running, runnable, or blocked on a disk, pipe or socket
  nap,          // a short sleep, which a runtime's own threads take too
  timed_futex,  // a sleep in a thread that otherwise idles in epoll; for any other thread, most likely idling
  lock,         // a wait that another thread ended: for a lock, or for work to do
  pause,        // the runtime has stopped the application
};

struct ThreadBusy {
  Tid thread{};
  Reason reason = Reason::cpu;
  Effort effort = Effort::work;
  std::uint64_t id = 0;
  Tid waker{};
};

struct CallBegun {
  Tid thread{};
  Reason reason = Reason::unknown;
  std::uint64_t caller = 0;  // the goroutine, or else the socket
  bool is_commit = false;
  bool began_unseen = false;  // it was in flight when whylag came
  std::uint64_t id = 0;
};

// Of the ThreadBusy or CallBegun with this ID.
struct Ended {
  std::uint64_t id = 0;
};

struct FetchSent {
  SocketId socket{};
  Fetching fetching;
};

struct FetchReturned {
  SocketId socket{};
  Duration throttle{};
};

struct RecordsArrived {
  SocketId socket{};
  TopicPartition partition;
  std::vector<FetchedBatch> batches;
};

struct OffsetsCommitted {
  std::string group;
  std::vector<PartitionOffset> offsets;
};

struct RebalanceBegun {
  std::string group;
  bool gives_up_partitions = false;
};

// A goroutine's polls, and the records that it takes from them.
struct GoMark {
  enum class Kind : std::uint8_t { poll_entered, poll_returned, record_returned, record_reached, suspended };

  Kind kind = Kind::poll_entered;
  ClientHandle goroutine{};
  Record record;
};
struct ThreadSampled {
  Tid thread{};
  Cause cause = Cause::cpu;
  Stack stack;
};
struct EventsLost {
  std::optional<Instant> until;  // if more will be
};

struct Happening {
  Instant time;
  std::variant<ThreadBusy, CallBegun, Ended, FetchSent, FetchReturned, RecordsArrived, OffsetsCommitted, RebalanceBegun,
               GoMark, ThreadSampled, EventsLost>
      what;
};

}  // namespace whylag::ledger
