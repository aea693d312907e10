// Time, bytes and identifiers.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>

namespace whylag {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
// Milliseconds, so that any timestamp that a producer can write is representable.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

// Not an integer: a million records that each waited for hours would overflow one.
using Span = std::chrono::duration<double, std::nano>;

struct Interval {
  Instant begin;
  Instant end;

  [[nodiscard]] Duration length() const { return end - begin; }
  [[nodiscard]] bool contains(Instant time) const { return begin <= time && time <= end; }
  [[nodiscard]] Duration overlap(Interval other) const {
    return std::max(std::min(end, other.end) - std::max(begin, other.begin), Duration{});
  }
  [[nodiscard]] Instant part_way(double share) const { return begin + std::chrono::round<Duration>(length() * share); }
};

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// Ties the kernel's monotonic clock to the calendar.
struct Clocks {
  Instant monotonic;
  std::chrono::sys_time<Duration> wall;

  [[nodiscard]] WallTime to_wall(Instant time) const {
    return std::chrono::floor<std::chrono::milliseconds>(wall + (time - monotonic));
  }
};

using Bytes = std::span<const std::uint8_t>;

// As this machine lays it out. Zeros where the bytes do not hold all of it.
template <typename Value>
Value value_in(Bytes bytes, std::uint64_t offset) {
  Value value{};
  if (offset < bytes.size() && bytes.size() - offset >= sizeof(value))
    std::memcpy(&value, &bytes[offset], sizeof(value));
  return value;
}

enum class Pid : std::uint32_t {};
enum class Tid : std::uint32_t {};
// A thread, by its own ID; or a goroutine, a virtual thread or a coroutine, by a number that no other has had. Zero for
// none.
enum class TaskId : std::uint64_t {};
inline TaskId task_of(Tid thread) { return TaskId{static_cast<std::uint64_t>(thread)}; }
inline TaskId light_task(std::uint64_t number) { return TaskId{number | std::uint64_t{1} << 63U}; }
// Zero unless the task is a thread.
inline Tid thread_of(TaskId task) {
  const auto number = static_cast<std::uint64_t>(task);
  return std::in_range<std::uint32_t>(number) ? Tid{static_cast<std::uint32_t>(number)} : Tid{};
}

enum class SocketId : std::uint64_t {};
// Whether the socket is a session in a TLS library, whose plaintext is read.
inline bool is_tls_session(SocketId socket) { return static_cast<std::uint64_t>(socket) >> 63U != 0; }

// A client in its process, or in Go the goroutine that polls it. Zero where a hook does not name one.
enum class ClientHandle : std::uint64_t {};

using Offset = std::int64_t;
using TopicId = std::array<std::uint8_t, 16>;
// Lower-case hex; empty for none.
using TraceId = std::string;

// The span that produced a record. Zero for none.
enum class SpanId : std::uint64_t {};

// Where a process runs. What the host does not show is empty.
struct Place {
  std::string name_space;
  std::string pod;
  std::string container;
  std::string image;
  std::string revision;

  bool operator==(const Place&) const = default;
};

// At most the first `most`.
template <typename Range>
auto first_of(const Range& all, std::size_t most) {
  return std::span{all}.first(std::min(all.size(), most));
}

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

}  // namespace whylag
