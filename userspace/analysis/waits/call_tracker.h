#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "analysis/waits/reasons.h"

namespace whylag::analysis {

enum class CallId : std::uint64_t {};

struct Call {
  enum class Kind : std::uint8_t {
    request,
    commit,
    kafka,    // any other request of a Kafka client's
    unasked,  // a wait on a socket with no request seen: a connect, more of a reply, or one from before whylag came
  };

  CallId id{};
  Tid thread{};
  Reason peer = Reason::unknown;
  Kind kind = Kind::request;
  std::uint64_t caller = 0;  // the goroutine, or else the socket
  Instant sent;
};

Reason reason_of_call(const Target& peer, std::optional<std::int16_t> api_key, Reasons& reasons);

// Pairs the sends of one process with their replies. A call runs from a send to the next receive on its socket.
class CallTracker {
 public:
  struct Listener {
    std::function<void(const Call&)> began;
    std::function<void(Instant, const Call&, bool was_answered)> ended;
  };

  CallTracker(Reasons& reasons, Instant start, Listener listener)
      : reasons_(reasons), start_(start), listener_(std::move(listener)) {}

  // `is_new_request`: the sender has begun other work since it last wrote to this socket.
  Reason send(Instant time, Tid thread, const Transfer& transfer, bool is_new_request);
  // `came` is when the bytes woke the reader. Returns the socket's last call, which this is a reply or more of a reply
  // to.
  std::optional<Call> receive(Instant came, Tid thread, const Transfer& transfer);
  // A thread waits on this socket alone, as no goroutine or event loop does.
  void block(Tid thread, const Wait& wait);
  void close(Instant time, std::uint64_t socket);
  void expire_datagrams(Instant now);
  // A reply may be among what was lost.
  void abandon_calls(Instant time);
  void forget_peer(Reason peer) { peers_.erase(peer); }

  // The open call on the socket, unless its peer is not expected to answer.
  [[nodiscard]] const Call* awaited_on(std::uint64_t socket) const;
  void each_open_call(const std::function<void(const Call&)>& visit) const;
  // A sink for logs or metrics is sent to again and again, and never answers.
  [[nodiscard]] bool is_sink(Reason peer) const { return traits_of(peer).is_sent_to_again && !answers(peer); }
  [[nodiscard]] bool answers(Reason peer) const { return traits_of(peer).answers; }
  [[nodiscard]] bool is_blocked_on(Reason peer) const { return traits_of(peer).is_blocked_on; }

 private:
  struct Socket {
    std::optional<Call> last_call;
    bool is_open = false;
    bool is_new = false;
  };
  struct Peer {
    bool answers = false;
    bool is_sent_to_again = false;
    bool is_blocked_on = false;
  };

  [[nodiscard]] Peer traits_of(Reason peer) const { return peers_.contains(peer) ? peers_.at(peer) : Peer{}; }
  Socket& socket_at(Instant time, std::uint64_t inode);
  void begin(Socket& socket, Call call);
  void end(Socket& socket, Instant time, bool was_answered) const;

  Reasons& reasons_;
  Instant start_;
  Listener listener_;
  std::map<std::uint64_t, Socket> sockets_;
  std::map<Reason, Peer> peers_;
  std::deque<std::pair<Instant, std::uint64_t>> datagrams_;
  std::uint64_t calls_ = 0;
};

}  // namespace whylag::analysis
