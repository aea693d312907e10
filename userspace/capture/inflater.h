#pragma once

#include <memory>
#include <span>
#include <vector>

#include "whylag/result.h"

struct ZSTD_DCtx_s;

namespace whylag::capture {

// Reads a capture's zstd frame from where the file now stands, up to kMostInflatedBytes.
class Inflater {
 public:
  explicit Inflater(int file);

  // Returns how much of the buffer it has filled, which is 0 only at the end.
  Result<std::size_t> read(std::span<char> buffer);

 private:
  int file_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  std::vector<char> compressed_;
  std::span<const char> unread_;
  std::uint64_t inflated_bytes_ = 0;
};

tl::unexpected<Error> damaged(std::string_view how);

}  // namespace whylag::capture
