#pragma once

#include <deque>
#include <functional>
#include <map>

#include "analysis/journal.h"

namespace whylag::analysis {

// The calls of one HTTP/2 connection, each on a stream of its own.
class Streams {
 public:
  // Gives a call that opens its ID.
  using Tell = std::function<void(Instant, Call&)>;

  // `call` is what a request that begins now would be.
  void send(const Transfer& transfer, const Call& call, const Tell& tell);
  // Returns the last call that the bytes answer or add to. More of a reply is a call again, from `earliest` at most.
  std::optional<Call> receive(Instant time, const Transfer& transfer, Instant earliest, const Tell& tell);
  void abandon(Instant time, const Tell& tell);

  [[nodiscard]] bool are_in_use() const { return !streams_.empty() || !ended_.empty(); }
  [[nodiscard]] std::vector<const Call*> open_calls() const;

 private:
  struct Stream {
    Call call;
    Instant answered_at;
    bool is_one_way = false;  // it is sent on again and again, with no reply
  };

  void end(std::uint32_t number, Instant time, const Tell& tell);

  std::map<std::uint32_t, Stream> streams_;
  std::deque<std::uint32_t> ended_;  // the last few, on which the client may still finish its request
};

}  // namespace whylag::analysis
