#include "protocols/kafka/decoder.h"

#include <algorithm>

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostConnections = 4096;
constexpr int kRecordsOnCredit = 20'000;
// All the consumers of a host may catch up at once.
constexpr int kRecordsOnAllCredit = 100'000;
constexpr int kFewestOnCredit = 1000;

std::int64_t opened_records(const Decoded& decoded) {
  std::int64_t count = 0;
  for (const KafkaFact& fact : decoded.facts) {
    const auto* fetched = std::get_if<Fetched>(&fact.what);
    if (fetched == nullptr) continue;
    for (const FetchedBatch& batch : fetched->batches) count += batch.opened ? std::ssize(batch.records) : 0;
  }
  return count;
}

}  // namespace

std::vector<KafkaFact> Decoder::add(Pid pid, Chunk chunk, Instant time) {
  const auto frame = assembler_.add(pid, std::move(chunk));
  if (!frame) return {};
  Connection& connection = connections_[{pid, frame->socket}];
  connection.last_frame = ++frames_;
  Instant& paid_at = paid_at_[pid];
  paid_at = std::max(paid_at, time);
  const std::int64_t credit =
      std::clamp<std::int64_t>(kRecordsOnAllCredit / std::ssize(paid_at_), kFewestOnCredit, kRecordsOnCredit);
  Decoded decoded = connection.conversation.read(*frame, inflater_, paid_at - time < credit * record_interval_);
  paid_at += record_interval_ * opened_records(decoded);
  errors_ += decoded.errors;
  for (KafkaFact& fact : decoded.facts) {
    fact.socket = frame->socket;
    fact.broker = frame->broker;
  }
  if (connections_.size() > kMostConnections) {
    connections_.erase(
        std::ranges::min_element(connections_, {}, [](const auto& entry) { return entry.second.last_frame; }));
  }
  return std::move(decoded.facts);
}

void Decoder::forget(Pid pid) {
  assembler_.forget(pid);
  paid_at_.erase(pid);
  std::erase_if(connections_, [pid](const auto& entry) { return entry.first.first == pid; });
}

}  // namespace whylag::kafka
