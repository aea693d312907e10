#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ledger/call_tracker.h"
#include "ledger/happenings.h"
#include "ledger/pauses.h"
#include "ledger/surroundings.h"
#include "ledger/thread_clock.h"

namespace whylag::ledger {

// What a thread's part in consuming is, as far as it has shown.
struct ThreadTraits {
  Role role = Role::application;
  std::set<SocketId> fetches;  // on which it has sent a fetch or read the answer
  std::set<Tid> talks_to;      // fetching threads that it has woken, or been woken by
  std::uint64_t calls = 0;
  std::uint64_t requests_served = 0;  // outside Go, where a goroutine serves them
  bool multiplexes = false;
  // How often a fetching thread has woken it from a futex, with no timeout and with one.
  std::uint64_t untimed_wakes = 0;
  std::uint64_t timed_wakes = 0;
  bool serves_client = false;  // a goroutine has polled on it
  Tally busy;

  // As a fixed pool's thread does. A wait with a timeout is then part of its work.
  [[nodiscard]] bool idles_without_timeout() const { return untimed_wakes > 2 && timed_wakes == 0; }
  // More often than a health check or a scrape would have it. Its calls may then be for those requests.
  [[nodiscard]] bool serves() const { return requests_served > 2 && requests_served >= calls / 5; }
};

struct FetchSocket {
  std::string client_id;
  std::set<TopicPartition> partitions;
};

// Turns an unhooked process's observations into happenings, and gathers what tells whose each one is.
class Recorder {
 public:
  explicit Recorder(Surroundings& surroundings) : surroundings_(surroundings) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  void add(const Observation& observation);
  // In time order.
  void take_until(Instant time, const std::function<void(const Happening&)>& sink);
  // Forgets the threads that had exited by then.
  void prune(Instant time);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const ThreadTraits* traits_of(Tid thread) const;
  [[nodiscard]] std::vector<Tid> threads() const;
  [[nodiscard]] const std::map<SocketId, FetchSocket>& fetch_sockets() const { return fetch_sockets_; }
  [[nodiscard]] const CallTracker& calls() const { return calls_; }

 private:
  struct Followed {
    ThreadTraits traits;
    std::optional<ThreadClock> clock;
    Interval last_wait;  // from its wake-up to its running again
    std::optional<Instant> exited;
  };

  Followed* follow(const Observation& at, Instant first_seen);
  void on_wait(const Observation& at, const Wait& wait);
  void on_block(Followed& thread, Tid tid, const Wait& wait);
  void note_waker(ThreadTraits& woken, Tid tid, const Wait& wait);
  void on_transfer(const Observation& at, const Transfer& transfer);
  void on_fact(const Observation& at, const KafkaFact& fact);
  void on_go_mark(const Observation& at);

  void add_busy(Tid thread, Interval interval, Reason reason, Effort effort, Tid waker = {});
  void record(Happening happening);

  Surroundings& surroundings_;
  std::deque<Happening> happenings_;
  std::size_t size_ = 0;  // happenings, and the records in them
  std::map<Tid, Followed> threads_;
  std::map<SocketId, FetchSocket> fetch_sockets_;
  std::uint64_t last_id_ = 0;
  Pauses pauses_;
  CallTracker calls_{[this](Happening happening) { record(std::move(happening)); }, last_id_};
};

}  // namespace whylag::ledger
