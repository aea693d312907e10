#pragma once

#include <deque>

#include "analysis/journal.h"
#include "analysis/waits/peer_names.h"

namespace whylag::analysis {

// One process's recent calls, with what each asked for and how it went. Whose a call is shows only at the period's end,
// and it is added to that consumer's totals then.
class Exchanges {
 public:
  // A call or an attempt to connect that has failed.
  struct Failure {
    Instant time;
    std::string peer;
    Tid thread{};
    CallId call{};
    std::string error;
    bool is_counted = false;
  };

  Exchanges(const Reasons& reasons, PeerNames& names) : reasons_(reasons), names_(names) {}

  void on_call(Instant time, const Call& call);
  void on_described(Instant time, const CallDescribed& described);
  void on_named(const PeerNamed& named);
  void on_link(const LinkSeen& link);
  void on_found(const CallFound& found);
  // `may_be_handlers`: nothing shows that the thread is about other business.
  void on_changed(const Event& at, const ConnectionChanged& changed, bool may_be_handlers);
  // The process has closed the connection, or reset the stream. It comes before the call's end.
  void on_given_up(Instant time, std::uint64_t socket, std::uint32_t stream);
  void on_closed(std::uint64_t socket) { connections_.erase(socket); }
  void forget_old(Instant now);

  void count(CallId call, Totals& totals);
  // The call to this peer that a handler's wait for another thread ended with.
  void count_awaited(Reason peer, Interval wait, Totals& totals);
  // The attempt to connect that the thread saw fail then.
  void count_failed_connect(Instant time, Tid thread, Totals& totals);
  // The peer of the last error in that time, at the end of which a handler began to sleep. Empty if there is none.
  std::string count_cause_of_sleep(Interval before, bool is_caller_unknown, Totals& totals);
  void count_failures(const std::string& peer, Interval time, Totals& totals);

  // Names the report's peers, and the operations that its slow work waited for.
  void complete(ConsumerReport& report, Instant now) const;
  // MongoDB's drivers keep a connection on which they only wait for news of the server.
  [[nodiscard]] bool is_of_monitor(std::uint64_t socket) const;
  [[nodiscard]] std::size_t size() const { return exchanges_.size(); }

 private:
  using Text = std::shared_ptr<const std::string>;

  struct Exchange {
    CallId id{};
    Reason peer;
    Tid thread{};
    std::uint64_t socket = 0;
    Interval time;
    Text operation = {};
    Text name = {};
    Duration round_trip{};
    std::uint32_t count = 1;
    Duration in_calls{};  // if it stands for several
    // Only where there is more to say than the round trip.
    struct Rare {
      std::string error;
      LinkTotals link;
      std::optional<Duration> connecting;
    };
    std::unique_ptr<Rare> rare = {};
    bool is_open = true;
    bool is_mixed = false;  // several operations were asked for before one reply
    bool is_counted = false;

    Rare& more() { return rare ? *rare : *(rare = std::make_unique<Rare>()); }
  };
  struct Connection {
    std::string peer;
    std::map<std::uint32_t, CallId> last_calls;  // by stream, or under 0
    Text name;
    Text last_operation;
    Text last_quick_operation;               // a sample of those that are summed
    std::optional<Instant> described_early;  // as where TLS encrypts into a buffer
    LinkTotals link;                         // that no call has taken yet
    std::optional<Duration> connecting;
  };

  Exchange* find(CallId id);
  Exchange* last_on(const Connection& connection, std::uint32_t stream);
  void begin(const Call& call);
  void end(Exchange& exchange, Instant time);
  void fail(Exchange& exchange, Instant time, std::string_view error);
  void add_failure(Failure failure);
  [[nodiscard]] bool has_called_since(const Failure& failure, Instant now) const;
  void count(Exchange& exchange, Totals& totals);
  void label(Causes& causes, Interval time, Tid thread) const;

  const Reasons& reasons_;
  PeerNames& names_;
  std::deque<Exchange> exchanges_;  // in order of their IDs
  std::map<std::uint64_t, Connection> connections_;
  std::deque<Failure> failures_;
};

}  // namespace whylag::analysis
