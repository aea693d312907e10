// Record batches, as producers write them.
#pragma once

#include <fmt/format.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "protocols/kafka/compression.h"
#include "support/wire_writer.h"

namespace whylag::test {

inline Buffer compress(kafka::Codec codec, Buffer input) {
  Buffer output(input.size() * 2 + 1024);
  std::size_t size = output.size();
  z_stream stream{input.data(), static_cast<uInt>(input.size()), 0, output.data(), static_cast<uInt>(size)};
  switch (codec) {
    case kafka::Codec::none: return input;
    case kafka::Codec::gzip:
      deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
      deflate(&stream, Z_FINISH);
      size = stream.total_out;
      deflateEnd(&stream);
      break;
    case kafka::Codec::snappy:
      snappy_compress(reinterpret_cast<char*>(input.data()), input.size(), reinterpret_cast<char*>(output.data()),
                      &size);
      break;
    case kafka::Codec::lz4: size = LZ4F_compressFrame(output.data(), size, input.data(), input.size(), nullptr); break;
    case kafka::Codec::zstd: size = ZSTD_compress(output.data(), size, input.data(), input.size(), 1); break;
  }
  output.resize(size);
  return output;
}

inline TraceId trace_of(Offset offset) { return fmt::format("{:032x}", offset + 1); }

inline constexpr std::int64_t kBaseTimestamp = 1'700'000'000'000;
inline constexpr unsigned kLogAppendTime = 0x08;
inline constexpr unsigned kTransactional = 0x10;
inline constexpr unsigned kControl = 0x30;

// Each record's timestamp is kBaseTimestamp plus its offset, and its trace ID is trace_of its offset.
struct Batch {
  std::vector<Offset> offsets;
  kafka::Codec codec = kafka::Codec::none;
  unsigned attributes = 0;
  std::int64_t producer = -1;

  [[nodiscard]] Buffer encode() const {
    const Offset base = offsets.front();
    WireWriter records;
    for (const Offset offset : offsets) {
      WireWriter record;
      record.int8(0).varint(offset - base).varint(offset - base).varint(-1).varint_string("a secret value");
      const Buffer encoded =
          record.raw(encode_headers({{"traceparent", "00-" + trace_of(offset) + "-00f067aa0ba902b7-01"}})).done();
      records.varint(std::ssize(encoded)).raw(encoded);
    }
    return around(compress(codec, records.done()));
  }

  [[nodiscard]] Buffer around(Bytes records) const {
    const Offset base = offsets.front();
    WireWriter body;
    body.int32(0).int8(2).int32(0).int16(attributes | static_cast<unsigned>(codec)).int32(offsets.back() - base);
    body.int64(kBaseTimestamp + base).int64(kBaseTimestamp + offsets.back()).int64(producer).int16(0).int32(0);
    body.int32(std::ssize(offsets)).raw(records);
    return WireWriter{}.int64(base).bytes(body.done()).done();
  }
};

inline Buffer encode(const std::vector<Batch>& batches) {
  WireWriter out;
  for (const Batch& batch : batches) out.raw(batch.encode());
  return out.done();
}

}  // namespace whylag::test
