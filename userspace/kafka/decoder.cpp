#include "kafka/decoder.h"

#include <algorithm>

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostConnections = 4096;

}  // namespace

std::vector<KafkaFact> Decoder::add(Pid pid, Chunk chunk) {
  const auto frame = assembler_.add(pid, std::move(chunk));
  if (!frame) return {};
  Connection& connection = connections_[{pid, frame->socket}];
  connection.last_frame = ++frames_;
  Decoded decoded = connection.conversation.read(*frame, inflater_);
  errors_ += decoded.errors;
  for (KafkaFact& fact : decoded.facts) fact.socket = frame->socket;
  if (connections_.size() > kMostConnections) {
    connections_.erase(
        std::ranges::min_element(connections_, {}, [](const auto& entry) { return entry.second.last_frame; }));
  }
  return std::move(decoded.facts);
}

void Decoder::forget(Pid pid) {
  assembler_.forget(pid);
  std::erase_if(connections_, [pid](const auto& entry) { return entry.first.first == pid; });
}

}  // namespace whylag::kafka
