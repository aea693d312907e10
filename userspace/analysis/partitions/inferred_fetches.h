#pragma once

#include <deque>
#include <functional>

#include "analysis/context.h"

namespace whylag::analysis {

// Stands in for the wire behind TLS, for a client that has no hooks and no thread of its own to follow. Its memory
// shows which records it has handed over, and the times of its traffic with the brokers show when they came.
class InferredFetches {
 public:
  using Listener = std::function<void(Instant, KafkaFact)>;
  enum class Traffic : std::uint8_t { other, fetch, answer };

  InferredFetches(const Context& context, Listener listener) : context_(context), listener_(std::move(listener)) {}

  // Of a connection that may be to a broker. An `answer` may hold records.
  Traffic on_transfer(Instant time, const Transfer& transfer);
  void on_state(Instant time, const ClientState& state);

  // What came after this may yet turn out to have held records.
  [[nodiscard]] Instant known_until(Instant now) const;
  // Whether records have been taken since the last call that may have waited longer than was seen.
  bool take_doubt() { return std::exchange(is_in_doubt_, false); }

 private:
  struct Exchange {
    Instant last_answered;  // on its connection
    Instant asked;
    Instant answered;
    std::uint64_t socket = 0;
  };
  struct Connection {
    std::optional<Instant> asked;
    std::optional<Instant> answered;
    double exchanges = 0;  // lately
  };
  // Records that came in one answer, and that the broker got evenly over `made`.
  struct Run {
    Offset first = 0;
    Offset end = 0;
    Interval made;
    Instant came;
  };
  struct Partition {
    std::optional<Offset> position;
    std::optional<Offset> end;
    std::int32_t fetch_epoch = 0;
    Instant heard_at;
    std::deque<Run> untaken;
  };
  struct Client {
    Instant read_at;
    Instant unbooked_from;  // later answers had not shown by then
    Instant fed_at;
    std::map<TopicPartition, Partition> partitions;
  };

  [[nodiscard]] bool is_for_fetches(std::uint64_t socket) const;
  [[nodiscard]] bool has_run_out(const Exchange& exchange) const;
  [[nodiscard]] std::vector<Exchange> likeliest_answers(Instant since, Offset most) const;
  void note_new_records(const ClientState& state, Client& client);
  void hand_over(const ClientState& state, const ClientState::Partition& read, Partition& known, Instant earliest);

  const Context& context_;
  Listener listener_;
  std::map<std::uint64_t, Connection> connections_;
  std::deque<Exchange> answers_;  // the last few, that no records have been put down to
  std::map<ClientHandle, Client> clients_;
  Duration max_wait_ = kShortestLongPoll;
  bool is_in_doubt_ = false;
};

}  // namespace whylag::analysis
