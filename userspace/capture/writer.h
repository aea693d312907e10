#pragma once

#include <memory>
#include <optional>

#include "capture/encoder.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

struct ZSTD_CCtx_s;

namespace whylag::capture {

// Writes a capture. After a failure or at a limit it writes no more, and the file reads as one that was cut off.
class Writer {
 public:
  Writer(Descriptor file, const Header& header);

  // A WindowEnded is the last, and completes the file.
  void add(const Entry& entry);
  // What has been added can be replayed even if the program is now killed.
  void flush();

  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  void append(std::string_view packed);
  void compress(int directive);
  void write(std::string_view bytes);
  void stop(std::string why);

  Descriptor file_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  Encoder encoder_;
  Instant start_;
  std::string uncompressed_;
  std::uint64_t inflated_bytes_ = 0;
  std::optional<Error> failure_;
};

}  // namespace whylag::capture
