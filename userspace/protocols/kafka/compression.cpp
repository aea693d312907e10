#include "protocols/kafka/compression.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "protocols/kafka/wire_reader.h"

namespace whylag::kafka {
namespace {

using Output = std::span<std::uint8_t>;
using Size = std::optional<std::size_t>;

Size inflate_gzip(Bytes input, Output output) {
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) return std::nullopt;
  stream.next_in = input.data();
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = output.data();
  stream.avail_out = static_cast<uInt>(output.size());
  const bool whole = ::inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  return whole ? Size{stream.total_out} : std::nullopt;
}

Size inflate_raw_snappy(Bytes input, Output output) {
  std::size_t size = output.size();
  const auto status = snappy_uncompress(reinterpret_cast<const char*>(input.data()), input.size(),
                                        reinterpret_cast<char*>(output.data()), &size);
  return status == SNAPPY_OK ? Size{size} : std::nullopt;
}

// Java frames its blocks as the xerial library does; librdkafka writes one raw block.
Size inflate_snappy(Bytes input, Output output) {
  constexpr std::array<std::uint8_t, 8> kXerialMagic{0x82, 'S', 'N', 'A', 'P', 'P', 'Y', 0};
  WireReader in{input};
  if (!std::ranges::equal(in.take(kXerialMagic.size()), kXerialMagic)) return inflate_raw_snappy(input, output);
  in.int32();  // version
  in.int32();  // oldest compatible version
  std::size_t total = 0;
  while (!in.rest().empty()) {
    const Size size = inflate_raw_snappy(in.bytes(), output.subspan(total));
    if (!size) return std::nullopt;
    total += *size;
  }
  return in.ok() ? Size{total} : std::nullopt;
}

Size inflate_lz4(LZ4F_dctx* context, Bytes input, Output output) {
  std::size_t written = output.size();
  std::size_t read = input.size();
  LZ4F_resetDecompressionContext(context);
  const bool whole = LZ4F_decompress(context, output.data(), &written, input.data(), &read, nullptr) == 0;
  return whole ? Size{written} : std::nullopt;
}

Size inflate_zstd(ZSTD_DCtx* context, Bytes input, Output output) {
  const std::size_t size = ZSTD_decompressDCtx(context, output.data(), output.size(), input.data(), input.size());
  return ZSTD_isError(size) != 0 ? std::nullopt : Size{size};
}

LZ4F_dctx* new_lz4_context() {
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  return context;
}

}  // namespace

struct Inflater::State {
  std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> lz4{new_lz4_context(),
                                                                           LZ4F_freeDecompressionContext};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd{ZSTD_createDCtx(), ZSTD_freeDCtx};
  // Left uninitialised, so that only the pages in use become resident.
  std::array<std::uint8_t, kLargestInflatedBatch> buffer;
};

Inflater::Inflater() : state_(std::make_unique_for_overwrite<State>()) {}
Inflater::~Inflater() = default;

std::optional<Bytes> Inflater::inflate(Codec codec, Bytes input) {
  const Output output{state_->buffer};
  Size size;
  switch (codec) {
    case Codec::none: return input;
    case Codec::gzip: size = inflate_gzip(input, output); break;
    case Codec::snappy: size = inflate_snappy(input, output); break;
    case Codec::lz4: size = inflate_lz4(state_->lz4.get(), input, output); break;
    case Codec::zstd: size = inflate_zstd(state_->zstd.get(), input, output); break;
  }
  return size ? std::optional<Bytes>{output.first(*size)} : std::nullopt;
}

}  // namespace whylag::kafka
