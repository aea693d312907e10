#pragma once

#include <map>
#include <vector>

#include "kafka/conversation.h"
#include "kafka/frame_assembler.h"

namespace whylag::kafka {

// Chunks in, facts out, for every connection. What cannot be decoded is counted and skipped.
class Decoder {
 public:
  std::vector<KafkaFact> add(Pid pid, Chunk chunk);
  void forget(Pid pid);

  [[nodiscard]] std::uint64_t errors() const { return errors_ + assembler_.dropped(); }

 private:
  struct Connection {
    Conversation conversation;
    std::uint64_t last_frame = 0;
  };

  FrameAssembler assembler_;
  Inflater inflater_;
  std::map<std::pair<Pid, SocketId>, Connection> connections_;
  std::uint64_t frames_ = 0;
  std::uint64_t errors_ = 0;
};

}  // namespace whylag::kafka
