#include "protocols/kafka/frame_assembler.h"

#include <algorithm>

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostPartialFrames = 4096;
constexpr std::size_t kMostReservedBytes = 1 << 17;

bool continues(const Chunk& frame, const Chunk& chunk) {
  return chunk.correlation_id == frame.correlation_id && chunk.body_length == frame.body_length &&
         chunk.body_offset == frame.covered();
}

}  // namespace

std::optional<Chunk> FrameAssembler::add(Pid pid, Chunk chunk) {
  const std::tuple key{pid, chunk.socket, chunk.is_request};
  auto partial = partials_.find(key);
  if (partial != partials_.end() && !continues(partial->second, chunk)) {
    remove(partial);
    partial = partials_.end();
    ++dropped_;
  }

  if (partial != partials_.end()) {
    buffered_ += chunk.bytes.size();
    auto& bytes = partial->second.bytes;
    bytes.insert(bytes.end(), chunk.bytes.begin(), chunk.bytes.end());
    if (auto& covers = partial->second.covers) *covers += chunk.covered();
    if (partial->second.covered() >= chunk.body_length) return remove(partial);
  } else if (chunk.body_offset != 0) {
    return std::nullopt;
  } else if (chunk.body_length > kLargestFrame && !chunk.covers) {
    ++dropped_;
  } else if (chunk.covered() >= chunk.body_length) {
    return chunk;
  } else {
    buffered_ += chunk.bytes.size();
    if (!chunk.covers) chunk.bytes.reserve(std::min<std::size_t>(chunk.body_length, kMostReservedBytes));
    partials_.emplace(key, std::move(chunk));
  }

  // Sockets that closed in mid-frame are the oldest, and so go first.
  while (buffered_ > kMostBufferedBytes || partials_.size() > kMostPartialFrames) {
    remove(std::ranges::min_element(partials_, {}, [](const auto& entry) { return entry.second.socket; }));
    ++dropped_;
  }
  return std::nullopt;
}

bool FrameAssembler::shed() {
  if (buffered_ < kMostBufferedBytes / 8) return false;
  dropped_ += partials_.size();
  partials_.clear();
  buffered_ = 0;
  return true;
}

void FrameAssembler::forget(Pid pid) {
  auto partial = partials_.lower_bound({pid, SocketId{}, false});
  while (partial != partials_.end() && std::get<Pid>(partial->first) == pid) remove(partial++);
}

Chunk FrameAssembler::remove(Partials::iterator partial) {
  buffered_ -= partial->second.bytes.size();
  return std::move(partials_.extract(partial).mapped());
}

}  // namespace whylag::kafka
