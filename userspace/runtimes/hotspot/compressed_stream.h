#pragma once

#include "whylag/basics.h"

namespace whylag::runtimes::hotspot {

// Reads numbers in UNSIGNED5, as HotSpot writes line tables and scopes. Past the end it gives zeros, and has failed.
class CompressedStream {
 public:
  CompressedStream(Bytes bytes, bool avoids_zero) : rest_(bytes), least_(avoids_zero ? 1 : 0) {}

  [[nodiscard]] bool has_failed() const { return has_failed_; }

  std::uint8_t byte() {
    has_failed_ |= rest_.empty();
    return rest_.empty() ? 0 : std::exchange(rest_, rest_.subspan(1)).front();
  }

  std::uint32_t number() {
    constexpr std::uint32_t kLeastThatGoesOn = 192;
    constexpr std::uint32_t kBitsOfAByte = 6;
    std::uint32_t sum = 0;
    for (std::uint32_t i = 0; i < kLongestNumber; ++i) {
      const std::uint32_t next = byte();
      has_failed_ |= next < least_;
      sum += (next - least_) << (i * kBitsOfAByte);
      if (next < kLeastThatGoesOn) break;
    }
    return sum;
  }

  // In two's complement, to be added to an unsigned number.
  std::uint32_t difference() {
    const std::uint32_t zigzag = number();
    return (zigzag >> 1U) ^ -(zigzag & 1U);
  }

  static constexpr std::size_t kLongestNumber = 5;

 private:
  Bytes rest_;
  std::uint32_t least_;
  bool has_failed_ = false;
};

}  // namespace whylag::runtimes::hotspot
