// Writes Kafka's types, for tests to say what is on the wire.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whylag/kafka_facts.h"

namespace whylag::test {

using Buffer = std::vector<std::uint8_t>;

inline Buffer bytes_of(std::string_view text) { return {text.begin(), text.end()}; }

class WireWriter {
 public:
  explicit WireWriter(bool flexible = false) : flexible_(flexible) {}

  WireWriter& int8(std::int64_t value) { return big_endian(value, 1); }
  WireWriter& int16(std::int64_t value) { return big_endian(value, 2); }
  WireWriter& int32(std::int64_t value) { return big_endian(value, 4); }
  WireWriter& int64(std::int64_t value) { return big_endian(value, 8); }

  WireWriter& unsigned_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) buffer_.push_back(static_cast<std::uint8_t>(value | 0x80U));
    return int8(static_cast<std::int64_t>(value));
  }
  WireWriter& varint(std::int64_t value) {
    return unsigned_varint(static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63));
  }
  WireWriter& raw(Bytes bytes) {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    return *this;
  }
  WireWriter& count(std::size_t size) {
    return flexible_ ? unsigned_varint(size + 1) : int32(static_cast<std::int64_t>(size));
  }
  WireWriter& string(std::string_view text) {
    return (flexible_ ? count(text.size()) : int16(std::ssize(text))).raw(bytes_of(text));
  }
  WireWriter& bytes(Bytes bytes) { return count(bytes.size()).raw(bytes); }
  WireWriter& varint_string(std::string_view text) { return varint(std::ssize(text)).raw(bytes_of(text)); }
  // With a tagged field that no reader knows.
  WireWriter& end_struct() {
    return flexible_ ? unsigned_varint(1).unsigned_varint(99).unsigned_varint(2).int16(-1) : *this;
  }

  [[nodiscard]] Buffer done() const { return buffer_; }

 private:
  WireWriter& big_endian(std::int64_t value, int size) {
    while (size-- > 0) buffer_.push_back(static_cast<std::uint8_t>(value >> (8 * size)));
    return *this;
  }

  Buffer buffer_;
  bool flexible_;
};

inline Buffer encode_headers(const std::vector<std::pair<std::string, std::string>>& headers) {
  WireWriter out;
  out.varint(std::ssize(headers));
  for (const auto& [key, value] : headers) out.varint_string(key).varint_string(value);
  return out.done();
}

}  // namespace whylag::test
