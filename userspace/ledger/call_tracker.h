#pragma once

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
  Instant last_reply;
};

// Pairs an unhooked process's sends with their replies. A call runs from a send to the next receive on its socket.
class CallTracker {
 public:
  using Sink = std::function<void(Happening)>;

  CallTracker(Sink sink, std::uint64_t& last_id) : sink_(std::move(sink)), last_id_(last_id) {}

  void on_send(Instant time, CallBegun call, std::uint64_t inode);
  // From when the bytes came to when they were read.
  void on_receive(Interval time, std::uint64_t inode);
  // Returns whether the wait is for something other than an open call or a long poll: a connect, or more of a reply.
  bool on_blocked(const Wait& wait, Reason peer);
  void reset(Instant time, std::uint64_t inode);
  void on_arrival(Instant time, SocketId source) { last_arrival_ = {time, source}; }

  [[nodiscard]] const std::map<std::uint64_t, Caller>& callers() const { return callers_; }
  // A peer that has never answered may be a sink for logs or metrics.
  [[nodiscard]] bool has_answered(Reason peer) const { return peers_.contains(peer); }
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
  void end_call(Socket& socket, Instant time);

  Sink sink_;
  std::uint64_t& last_id_;
  std::map<std::uint64_t, Socket> sockets_;
  std::map<std::uint64_t, Caller> callers_;
  std::map<Reason, Peer> peers_;
  std::pair<Instant, SocketId> last_arrival_;
};

}  // namespace whylag::ledger
