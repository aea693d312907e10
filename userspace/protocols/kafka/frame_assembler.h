#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "whylag/kafka_facts.h"

namespace whylag::kafka {

inline constexpr std::size_t kLargestFrame = std::size_t{16} << 20U;
inline constexpr std::size_t kMostBufferedBytes = std::size_t{32} << 20U;

// Joins chunks into frames. Memory follows the bytes that came, and a declared length only a little ahead of them.
class FrameAssembler {
 public:
  // Returns the frame, as one chunk, when its last piece comes.
  std::optional<Chunk> add(Pid pid, Chunk chunk);
  void forget(Pid pid);
  bool shed();

  // Frames given up for a gap or a limit.
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  using Partials = std::map<std::tuple<Pid, SocketId, bool>, Chunk>;

  Chunk remove(Partials::iterator partial);

  Partials partials_;
  std::size_t buffered_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace whylag::kafka
