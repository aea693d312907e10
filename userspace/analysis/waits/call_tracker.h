#pragma once

#include <functional>

#include "analysis/context.h"
#include "analysis/waits/streams.h"

namespace whylag::analysis {

Reason reason_of_call(const Target& peer, std::optional<std::int16_t> api_key, Reasons& reasons);

// Pairs the sends of one process with their replies. A call runs from a send to the next receive on its socket,
// or on its HTTP/2 stream, and again from there for as long as more of the reply comes.
class CallTracker {
 public:
  using Listener = std::function<void(Instant, const Call&)>;
  struct Peer {
    // A sink for logs or metrics is sent to again and again, and never answers.
    [[nodiscard]] bool is_sink() const { return is_sent_to_again && !answers; }

    bool answers = false;
    bool is_sent_to_again = false;
    bool has_streams = false;
    bool is_blocked_on = false;
  };

  CallTracker(Context& context, Listener listener) : context_(context), listener_(std::move(listener)) {}
  CallTracker(const CallTracker&) = delete;

  // `is_new_request`: the sender has begun other work since it last wrote to this socket.
  Reason send(Instant time, Tid thread, const Transfer& transfer, bool is_new_request, Purpose purpose);
  // `came` is when the bytes woke the reader. Returns the last call on the socket, which they answer or add to.
  std::optional<Call> receive(Instant came, Tid thread, const Transfer& transfer);
  // Returns the peer, unless no call on that socket is known.
  std::optional<Reason> repeat(Instant sent, Tid thread, const CallsSummed& sum);
  // A thread waits on this socket alone, as no goroutine or event loop does.
  void block(Tid thread, const Wait& wait);
  void on_found(Instant time, const CallFound& found);
  void close(Instant time, std::uint64_t socket);
  // A reply may be among what was lost.
  void abandon_calls(Instant time);
  // Returns the calls that were open by then.
  std::vector<Call> end_period(Instant now);

  // The open call on the socket, unless its peer is not expected to answer.
  [[nodiscard]] const Call* awaited_on(std::uint64_t socket) const;
  // The call that a task is blocked in: the one on its socket, or with none, the only peer's that was sent just as its
  // wait `began` and is still open.
  [[nodiscard]] std::optional<Call> find_awaited(std::uint64_t socket, Interval began, Protocol protocol = {}) const;
  // Another task than those that ask has been seen to wait for the call from before whylag came.
  void note_waiter(std::uint64_t socket) {
    if (Socket* known = find_in(sockets_, socket)) known->has_own_waiter = true;
  }
  // The peer that has begun to answer on the socket.
  [[nodiscard]] std::optional<Reason> last_peer_on(std::uint64_t socket) const;
  // The one peer that has been called since about then, answered or not, if calls may share its connections.
  [[nodiscard]] std::optional<Reason> only_peer_called(Interval time) const;
  // The one whose connections have streams.
  [[nodiscard]] std::optional<Reason> only_peer_with_streams() const;
  // The last from before whylag came, of each connection that has been silent since.
  [[nodiscard]] std::vector<Call> found_calls(bool are_unanswered) const;
  [[nodiscard]] Peer peer(Reason reason) const { return peers_.contains(reason) ? peers_.at(reason) : Peer{}; }

 private:
  struct Socket {
    [[nodiscard]] bool is_awaited() const { return last_call && last_call->is_open(); }

    [[nodiscard]] std::vector<const Call*> open_calls() const;

    std::optional<Call> last_call;
    Instant answered_at;
    Streams streams;
    std::optional<Call> found;  // until any bytes pass
    bool is_found_unanswered = false;
    bool has_own_waiter = false;
    bool is_new = false;
    bool is_datagram = false;
  };

  [[nodiscard]] std::vector<const Call*> may_be_awaited_on(const Socket& socket, Protocol protocol) const;
  Socket& socket_at(Instant time, std::uint64_t inode);
  void tell(Instant time, Call& call);
  void begin(Socket& socket, const Call& call) { tell(call.sent, socket.last_call.emplace(call)); }
  void end(Socket& socket, Instant time, Call::State state = Call::State::abandoned);

  Context& context_;
  Reasons& reasons_ = context_.reasons;
  Instant start_ = context_.first_seen;
  Instant period_start_ = start_;
  Listener listener_;
  Streams::Tell tell_ = std::bind_front(&CallTracker::tell, this);
  std::map<std::uint64_t, Socket> sockets_;
  std::map<Reason, Peer> peers_;
  std::uint64_t calls_ = 0;
};

}  // namespace whylag::analysis
