#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "whylag/basics.h"

namespace whylag::kafka {

enum class Codec : std::uint8_t { none, gzip, snappy, lz4, zstd };

inline constexpr std::size_t kLargestInflatedBatch = std::size_t{16} << 20U;

class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  // Nothing if the input is corrupt, or inflates past kLargestInflatedBatch. The bytes last until the next call.
  std::optional<Bytes> inflate(Codec codec, Bytes input);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace whylag::kafka
