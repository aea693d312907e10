#pragma once

#include <set>

#include "runtimes/native/thread_reader.h"

namespace whylag::clients::librdkafka {

// Tells what a thread of a native program has to do with librdkafka's records.
class Duties {
 public:
  struct Evidence {
    // A stripped librdkafka has no name for the frames of a poll, so this is by the futex that it waits on.
    bool waits_for_records = false;
    bool has_polled = false;  // by the hooks
    bool is_a_consumer_neglected = false;
  };

  // Of the thread that `threads` has just read.
  Duty of(runtimes::native::ThreadReader& threads, Evidence evidence);

 private:
  struct Poller {
    std::set<runtimes::Address> functions;  // that lead to its poll by direct calls
    bool has_other_work = false;            // as a pool's thread has
  };

  enum class Reach : std::uint8_t { none, by_callee, own };

  Poller& poller(TaskId task);
  Reach reach_of(runtimes::native::CodeMap& code, runtimes::Address function);
  [[nodiscard]] bool has_poll(const runtimes::native::Callees& callees) const;

  std::map<TaskId, Poller> pollers_;
  std::map<runtimes::Address, Reach> reaches_;      // how each function comes to poll
  std::optional<std::uint64_t> offset_of_consume_;  // in the C++ interface's table of virtual functions
};

}  // namespace whylag::clients::librdkafka
