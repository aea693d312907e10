#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "ledger/happenings.h"

namespace whylag::ledger {

inline constexpr Duration kBackToBack = std::chrono::milliseconds{2};

// A goroutine, or else a socket.
struct Caller {
  std::uint64_t calls = 0;
  // How many of them began from rest, just after records had come on a fetch socket.
  std::map<SocketId, std::uint64_t> provoked_by;
  bool is_blocked_on = false;  // a thread waits on it alone, as no goroutine or event loop does
  bool serves = false;
  Instant last_reply;
};

// Pairs an unhooked process's sends with their replies. A call runs from a send to the next receive on its socket.
class CallTracker {
 public:
  using Sink = std::function<void(Happening)>;

  CallTracker(Sink sink, std::uint64_t& last_id) : sink_(std::move(sink)), last_id_(last_id) {}

  void on_send(Instant time, CallBegun call, const Target& peer);
  // From when the bytes came to when they were read.
  void on_receive(Interval time, std::uint64_t inode);
  // Returns whether the wait is for something other than an open call or a long poll: a connect, or more of a reply.
  bool on_blocked(const Wait& wait, Reason peer);
  void reset(Instant time, std::uint64_t inode);
  // No event says that a datagram socket was closed.
  void expire_datagrams(Instant now);
  void on_served(std::uint64_t goroutine) { caller_at(goroutine).serves = true; }
  void on_arrival(Instant time, SocketId source) { last_arrival_ = {time, source}; }

  [[nodiscard]] const std::map<std::uint64_t, Caller>& callers() const { return callers_; }
  // A sink for logs or metrics is sent to again and again, and never answers.
  [[nodiscard]] bool is_sink(Reason peer) const { return sinks_.contains(peer) && !is_known_to_answer(peer); }
  [[nodiscard]] bool is_known_to_answer(Reason peer) const { return peers_.contains(peer); }
  // Too quickly for its calls to be long polls.
  [[nodiscard]] bool answers_promptly(Reason peer) const;

 private:
  struct Socket {
    std::optional<CallBegun> open_call;
    Instant sent;
    std::optional<Instant> unasked_reply;
    bool has_sent = false;
    bool is_new = false;
  };
  struct Peer {
    std::uint64_t replies = 0;
    std::uint64_t prompt_replies = 0;
    std::uint64_t prompt_for_a_pool = 0;
    std::set<std::uint64_t> callers;  // the first two
  };

  Socket& open(Instant time, std::uint64_t inode);
  Caller& caller_at(std::uint64_t key);
  void end_call(Socket& socket, Instant time);

  Sink sink_;
  std::uint64_t& last_id_;
  std::map<std::uint64_t, Socket> sockets_;
  std::map<std::uint64_t, Caller> callers_;
  std::map<Reason, Peer> peers_;
  std::set<Reason> sinks_;
  std::deque<std::pair<Instant, std::uint64_t>> datagrams_;
  std::pair<Instant, SocketId> last_arrival_;
};

}  // namespace whylag::ledger
