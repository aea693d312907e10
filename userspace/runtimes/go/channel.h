#pragma once

#include "runtimes/go/value.h"

namespace whylag::runtimes::go {

// A channel at one moment.
class Channel {
 public:
  // `header` is a runtime.hchan.
  Channel(Types& types, Value header) : types_(&types), header_(std::move(header)) {}

  // By the name of the type, such as *sarama.ConsumerMessage.
  [[nodiscard]] bool carries(std::string_view name) const;
  [[nodiscard]] bool is_of_timer() const;
  [[nodiscard]] bool is_open() const { return header_["closed"].number() == 0; }
  [[nodiscard]] bool is_awaited() const { return header_["recvq"]["first"].pointer() != 0; }
  // A context's, or another that is only ever closed.
  [[nodiscard]] bool is_signal() const { return carries("struct {}") && header_["dataqsiz"].number() == 0; }
  // What waits in its buffer and with a blocked sender. Nothing if this is no channel.
  [[nodiscard]] std::optional<std::int64_t> backlog() const;
  // The address of the goroutine that has waited longest to send, or zero.
  [[nodiscard]] Address first_sender() const { return header_["sendq"]["first"]["g"].pointer(); }
  // The first `most` of what it will give: its buffer, then what blocked senders offer. Nothing if it has changed.
  [[nodiscard]] std::optional<std::vector<Value>> queued(std::uint64_t most) const;

 private:
  [[nodiscard]] std::optional<std::vector<Value>> copy(std::uint64_t most) const;

  Types* types_;
  Value header_;
};

}  // namespace whylag::runtimes::go
