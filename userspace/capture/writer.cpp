#include "capture/writer.h"

#include <zstd.h>

#include <cerrno>

namespace whylag::capture {
namespace {

// Higher levels save a tenth of the size for several times the CPU.
constexpr int kCompressionLevel = 9;
constexpr int kWindowLog = 19;

}  // namespace

Writer::Writer(Descriptor file, const Header& header)
    : file_(std::move(file)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx), start_(header.start.monotonic) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_windowLog, kWindowLog);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  write(std::string{kMagic} + static_cast<char>(kVersion));
  append(encoder_.encode(header));
  flush();
}

void Writer::add(const Entry& entry) {
  if (failure_) return;
  if (time_of(entry) > start_ + kLongestWindow) return stop("a capture covers a year at most");
  append(encoder_.encode(entry));
  if (std::holds_alternative<WindowEnded>(entry)) compress(ZSTD_e_end);
}

void Writer::flush() { compress(ZSTD_e_flush); }

void Writer::append(std::string_view packed) {
  inflated_bytes_ += packed.size();
  if (packed.size() > kMostEntryBytes) return stop("a capture holds no event of over 16 MiB");
  if (inflated_bytes_ > kMostInflatedBytes) return stop("a capture holds 1 GiB of events at most");
  uncompressed_ += packed;
  if (uncompressed_.size() >= ZSTD_CStreamInSize()) compress(ZSTD_e_continue);
}

void Writer::compress(int directive) {
  std::string compressed(ZSTD_CStreamOutSize(), '\0');
  ZSTD_inBuffer in{uncompressed_.data(), uncompressed_.size(), 0};
  for (bool is_done = false; !is_done && !failure_;) {
    ZSTD_outBuffer out{compressed.data(), compressed.size(), 0};
    const std::size_t left =
        ZSTD_compressStream2(compressor_.get(), &out, &in, static_cast<ZSTD_EndDirective>(directive));
    if (ZSTD_isError(left) != 0) failure_ = Error{ZSTD_getErrorName(left)};
    write({compressed.data(), out.pos});
    is_done = directive == ZSTD_e_continue ? in.pos == in.size : left == 0;
  }
  uncompressed_.clear();
}

void Writer::write(std::string_view bytes) {
  if (!failure_ && !write_all(file_.get(), bytes)) failure_ = Error{describe_errno(errno)};
}

void Writer::stop(std::string why) {
  flush();
  if (!failure_) failure_ = Error{std::move(why)};
}

}  // namespace whylag::capture
