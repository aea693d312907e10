#pragma once

#include "runtimes/node/heap.h"

namespace whylag::runtimes::node {

// A timer that an async function awaits, and nothing races against.
struct Sleep {
  Interval time;
  Frames frames;  // the functions that await one another
};

// Reads the timers of Node's main thread. The kernel sees only when the earliest of them is due.
class SleepReader {
 public:
  // Null if the process is no Node, or has yet to start its event loop.
  static std::unique_ptr<SleepReader> open(Pid pid, OpenFile open_file = open_mapped_file);
  SleepReader(Heap heap, Address environment, Address callback_handle)
      : heap_(std::move(heap)), environment_(environment), callback_handle_(callback_handle) {}
  SleepReader(const SleepReader&) = delete;

  // The oldest few of each length from `shortest` on.
  std::vector<Sleep> read(Instant now, Duration shortest);

 private:
  // In milliseconds since Node's start.
  struct Timer {
    Address object = 0;
    std::int64_t start = 0;
    std::int64_t length = 0;
  };
  // The collector may have moved an object in the middle of one reading, so it takes two that agree.
  struct Awaiters {
    Frames frames;
    bool is_confirmed = false;
  };

  [[nodiscard]] Address find_timer_lists();
  [[nodiscard]] std::vector<Timer> list_timers();
  [[nodiscard]] std::optional<Instant> find_nodes_start(std::span<const Timer> timers, Instant now) const;
  [[nodiscard]] Frames find_awaiters(Address callback) const;
  [[nodiscard]] Address first_of_type(Address object, std::size_t words, std::uint32_t type) const;
  [[nodiscard]] std::optional<std::int64_t> number_in(Address value) const;

  Heap heap_;
  Address environment_;
  Address callback_handle_;
  std::optional<std::uint64_t> lists_slot_;
  std::optional<Instant> started_;
  std::map<std::pair<std::int64_t, std::int64_t>, Awaiters> awaiters_;  // by a timer's start and length
};

}  // namespace whylag::runtimes::node
