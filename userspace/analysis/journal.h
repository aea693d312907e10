// What a process did in one period. A wait is told only as it ends, and whose a connection is shows only later, so
// the consumers are told at the period's end, in time order.
#pragma once

#include <memory>

#include "analysis/waits/reasons.h"

namespace whylag::analysis {

// How a thread waited, which says what its wait can mean for a record.
enum class Posture : std::uint8_t {
  running,           // or runnable
  blocked,           // on a disk, a pipe, a timer or a child; or stopped
  on_socket,         // in a call that the call tracker knows
  on_futex,          // for another thread, or for work
  multiplexing,      // for any of several descriptors
  awaiting_records,  // on a client's queue
};

struct Occupation {
  Reason reason = reason::cpu;
  Posture posture = Posture::running;
  bool is_timed = false;
  Tid waker{};
  std::uint64_t futex = 0;
  bool is_stated = false;  // by its runtime, and so no wait for work
  bool has_run_out = false;

  [[nodiscard]] bool is_parked() const { return posture >= Posture::on_futex; }
  // A condition variable alternates between futex words that lie close together.
  [[nodiscard]] bool is_on(std::uint64_t other) const { return std::max(futex, other) - std::min(futex, other) <= 64; }
};

struct ThreadSpan {
  Tid thread{};
  Interval time;
  Occupation what;
  std::uint32_t count = 0;  // how many calls, reads or sleeps it adds
  // A first guess, for a wait that only its end can explain. Another span will cover the same time.
  bool is_provisional = false;
};

enum class CallId : std::uint64_t {};

// Of a thread's present work, by what set that off.
enum class Purpose : std::uint8_t {
  unknown,
  strangers,  // a thread that has no link to any record asked for it
  background  // a timer of some thread's own, or a request from outside
};

// It is told as it opens, and again as it ends.
struct Call {
  enum class Kind : std::uint8_t {
    request,
    commit,
    kafka,    // any other request of a Kafka client's
    unasked,  // a wait on a socket with no request seen: a connect, more of a reply, or one from before whylag came
  };
  enum class State : std::uint8_t { open, answered, abandoned };

  Tid thread{};
  Reason peer;
  Kind kind = Kind::request;
  std::uint64_t caller = 0;  // the goroutine, or else the socket
  Instant sent;
  CallId id{};
  State state = State::open;
  Purpose purpose = Purpose::unknown;
  std::uint64_t socket = 0;
  std::uint32_t stream = 0;  // of HTTP/2
  bool is_more_of_reply = false;
  std::uint32_t count = 1;  // of the short calls that it stands for
  Duration in_calls{};      // of all those, if it stands for several

  [[nodiscard]] bool is_open() const { return state == State::open; }
  [[nodiscard]] Duration time_of_each(Duration length) const {
    return in_calls > Duration::zero() ? in_calls / count : length;
  }
  [[nodiscard]] bool shares_socket() const { return stream != 0; }
  // The wait for more of its reply.
  [[nodiscard]] Call continued_from(Instant time) const {
    return {thread, peer, Kind::unasked, caller, time, {}, State::open, purpose, socket, stream, true};
  }
};

// An event that needed no classifying.
struct Told {
  std::unique_ptr<const Event> event;
  Instant last_heard = {};     // of its thread, before a queue sample
  Cause running = Cause::cpu;  // at a CPU sample
};

struct JournalEntry {
  Instant time;
  std::variant<ThreadSpan, Call, Told> what;
};

using Journal = std::vector<JournalEntry>;

// The client or the goroutine whose poll a hook event shows.
inline std::optional<ClientHandle> client_in(const Event& event) {
  if (const auto* entered = std::get_if<PollEntered>(&event.what)) return entered->client;
  if (const auto* returned = std::get_if<PollReturned>(&event.what)) return returned->client;
  const auto* taken = std::get_if<RecordTaken>(&event.what);
  return taken != nullptr && taken->sight != RecordTaken::Sight::freed ? std::optional{taken->client} : std::nullopt;
}

inline bool is_hook(const Event& event) { return holds<PollEntered, PollReturned, RecordTaken, LoopEnded>(event.what); }

}  // namespace whylag::analysis
