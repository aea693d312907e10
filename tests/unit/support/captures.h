// Captures in memory.
#pragma once

#include <sys/mman.h>
#include <zstd.h>

#include "capture/reader.h"
#include "capture/writer.h"

namespace whylag::test {

inline const capture::Header kCaptureHeader{
    {Instant{std::chrono::hours{1}}, std::chrono::sys_days{std::chrono::days{20'000}}}, "whylag 0.0.0"};

inline Descriptor file_holding(std::string_view bytes) {
  Descriptor file{memfd_create("capture", MFD_CLOEXEC)};
  write_all(file.get(), bytes);
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

inline std::string capture_preamble() { return std::string{capture::kMagic} + static_cast<char>(capture::kVersion); }

// A capture of this MessagePack, whatever it says.
inline std::string capture_around(std::string_view packed) {
  std::string frame(ZSTD_compressBound(packed.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), packed.data(), packed.size(), 1));
  return capture_preamble() + frame;
}

class CaptureInMemory {
 public:
  capture::Writer& writer() { return writer_; }

  [[nodiscard]] std::string bytes() const {
    std::string all(static_cast<std::size_t>(lseek(file_.get(), 0, SEEK_CUR)), '\0');
    return pread(file_.get(), all.data(), all.size(), 0) == std::ssize(all) ? all : "";
  }

 private:
  Descriptor file_ = file_holding("");
  capture::Writer writer_{Descriptor{dup(file_.get())}, kCaptureHeader};
};

inline Result<std::vector<capture::Entry>> read_capture(std::string_view bytes) {
  auto reader = capture::Reader::open(file_holding(bytes));
  if (!reader) return fail(reader.error());
  std::vector<capture::Entry> entries;
  for (;;) {
    auto entry = reader->next();
    if (!entry) return fail(entry.error());
    if (!*entry) return entries;
    entries.push_back(std::move(**entry));
  }
}

}  // namespace whylag::test
