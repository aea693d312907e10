#pragma once

#include <map>
#include <vector>

#include "protocols/kafka/conversation.h"
#include "protocols/kafka/frame_assembler.h"
#include "whylag/budget.h"

namespace whylag::kafka {

// Chunks in, facts out, for every connection. What cannot be decoded is counted and skipped.
class Decoder {
 public:
  // A process's records are opened at the budget's pace, and beyond that only counted from their batches' headers.
  explicit Decoder(Budget budget = {}) : record_interval_(budget.record_interval()) {}

  std::vector<KafkaFact> add(Pid pid, Chunk chunk, Instant time = {});
  void forget(Pid pid);
  // Drops the frames that are not yet whole, if they take much memory.
  bool shed() { return assembler_.shed(); }

  [[nodiscard]] std::uint64_t errors() const { return errors_ + assembler_.dropped(); }

 private:
  struct Connection {
    Conversation conversation;
    std::uint64_t last_frame = 0;
  };

  Duration record_interval_;
  std::map<Pid, Instant> paid_at_;
  FrameAssembler assembler_;
  Inflater inflater_;
  std::map<std::pair<Pid, SocketId>, Connection> connections_;
  std::uint64_t frames_ = 0;
  std::uint64_t errors_ = 0;
};

}  // namespace whylag::kafka
