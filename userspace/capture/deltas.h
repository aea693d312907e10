#pragma once

#include <cstdint>
#include <utility>

namespace whylag::capture {

// A series of times or offsets, each written as its difference from the one before. It wraps, so any value survives.
class Deltas {
 public:
  std::int64_t encode(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return static_cast<std::int64_t>(bits - std::exchange(last_, bits));
  }
  std::int64_t decode(std::int64_t delta) {
    last_ += static_cast<std::uint64_t>(delta);
    return static_cast<std::int64_t>(last_);
  }

 private:
  std::uint64_t last_ = 0;
};

// An entry's first instant follows from that of the entry before, and its others from one another.
class InstantDeltas {
 public:
  void begin_entry() { is_first_ = true; }
  std::int64_t encode(std::int64_t value) {
    return next([value](Deltas& series) { return series.encode(value); });
  }
  std::int64_t decode(std::int64_t delta) {
    return next([delta](Deltas& series) { return series.decode(delta); });
  }

 private:
  template <typename Code>
  std::int64_t next(Code code) {
    if (!std::exchange(is_first_, false)) return code(within_entry_);
    const std::int64_t coded = code(between_entries_);
    within_entry_ = between_entries_;
    return coded;
  }

  Deltas between_entries_;
  Deltas within_entry_;
  bool is_first_ = true;
};

}  // namespace whylag::capture
