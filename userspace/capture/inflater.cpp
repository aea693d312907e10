#include "capture/inflater.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>

#include "capture/format.h"

namespace whylag::capture {
namespace {

// A frame states how much memory it needs. This allows 8 MiB, as much as zstd's ordinary levels use.
constexpr int kLargestWindowLog = 23;

}  // namespace

tl::unexpected<Error> damaged(std::string_view how) {
  return fail(fmt::format("it is damaged: {}. Copy or record it again.", how));
}

Inflater::Inflater(int file)
    : file_(file), decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx), compressed_(ZSTD_DStreamInSize()) {
  ZSTD_DCtx_setParameter(decompressor_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
}

Result<std::size_t> Inflater::read(std::span<char> buffer) {
  ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
  for (;;) {
    ZSTD_inBuffer in{unread_.data(), unread_.size(), 0};
    const std::size_t outcome = ZSTD_decompressStream(decompressor_.get(), &out, &in);
    if (ZSTD_isError(outcome) != 0) return damaged(ZSTD_getErrorName(outcome));
    unread_ = unread_.subspan(in.pos);
    if (out.pos > 0) break;
    if (!unread_.empty()) continue;
    const ssize_t size = ::read(file_, compressed_.data(), compressed_.size());
    if (size < 0) return fail(describe_errno(errno) + ".");
    if (size == 0) return 0;
    unread_ = std::span{compressed_}.first(static_cast<std::size_t>(size));
  }
  inflated_bytes_ += out.pos;
  if (inflated_bytes_ > kMostInflatedBytes)
    return fail("it inflates past the limit of 1 GiB, which no capture that whylag wrote does.");
  return out.pos;
}

}  // namespace whylag::capture
