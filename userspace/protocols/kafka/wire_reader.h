#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "whylag/basics.h"

namespace whylag::kafka {

// Reads Kafka's primitive types. The first error latches: later reads give zeros, so check once, at the end.
class WireReader {
 public:
  // Flexible versions have compact lengths and tagged fields.
  explicit WireReader(Bytes bytes, bool flexible = false) : rest_(bytes), flexible_(flexible) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] Bytes rest() const { return rest_; }

  Bytes take(std::int64_t length) {
    if (length < 0 || static_cast<std::uint64_t>(length) > rest_.size()) return reject<Bytes>();
    const Bytes taken = rest_.first(static_cast<std::size_t>(length));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  std::int8_t int8() { return big_endian<std::int8_t>(); }
  std::int16_t int16() { return big_endian<std::int16_t>(); }
  std::int32_t int32() { return big_endian<std::int32_t>(); }
  std::int64_t int64() { return big_endian<std::int64_t>(); }

  [[gnu::always_inline]] std::uint64_t unsigned_varint() {
    std::uint64_t value = 0;
    for (std::size_t at = 0; at < kLongestVarint && at < rest_.size(); ++at) {
      const std::uint8_t byte = rest_[at];
      value |= std::uint64_t{byte & 0x7fU} << 7 * at;
      if (byte >= 0x80) continue;
      rest_ = rest_.subspan(at + 1);
      return value;
    }
    return reject<std::uint64_t>();
  }

  [[gnu::always_inline]] std::int64_t varint() {
    const std::uint64_t zigzag = unsigned_varint();
    return static_cast<std::int64_t>((zigzag >> 1U) ^ (0 - (zigzag & 1U)));
  }

  TopicId uuid() {
    TopicId id{};
    std::ranges::copy(take(id.size()), id.begin());
    return id;
  }

  // A null string, byte array or array reads as an empty one.
  std::string string() {
    const Bytes text = nullable(flexible_ ? compact_length() : int16());
    return {text.begin(), text.end()};
  }
  // Bounded, because a topic's name is copied to each of its partitions.
  std::string topic_name() {
    std::string name = string();
    return name.size() <= kLongestTopicName ? name : reject<std::string>();
  }
  Bytes bytes() { return nullable(flexible_ ? compact_length() : int32()); }
  // Where, if there were any, that many others stand in their place.
  Bytes bytes_replaced_by(std::int64_t size) { return take((flexible_ ? compact_length() : int32()) > 0 ? size : 0); }
  [[gnu::always_inline]] Bytes varint_bytes() { return nullable(varint()); }

  // Calls `read_element` for each element of an array. Returns false for a null array.
  template <typename Read>
  bool each(Read read_element) {
    const std::int64_t count = flexible_ ? compact_length() : int32();
    if (count < -1 || count > std::min<std::int64_t>(std::ssize(rest_), kMostElements - elements_))
      return reject<bool>();
    elements_ += std::max<std::int64_t>(count, 0);
    for (std::int64_t i = 0; i < count && ok_; ++i) read_element();
    return count >= 0;
  }

  // The same, for elements that end in tagged fields.
  template <typename Read>
  bool each_struct(Read read_element) {
    return each([&] {
      read_element();
      skip_tagged_fields();
    });
  }

  template <typename Read>
  void tagged_fields(Read read_field) {
    if (!flexible_) return;
    for (std::uint64_t left = unsigned_varint(); left > 0 && ok_; --left) {
      const std::uint64_t tag = unsigned_varint();
      WireReader field{take(static_cast<std::int64_t>(unsigned_varint())), true};
      read_field(tag, field);
    }
  }

  void skip_tagged_fields() {
    tagged_fields([](std::uint64_t, WireReader&) {});
  }

 private:
  // Over all of a message's arrays. It bounds what a short message can make its reader allocate.
  static constexpr std::int64_t kMostElements = 500'000;
  static constexpr std::size_t kLongestTopicName = 249;
  static constexpr std::size_t kLongestVarint = 10;

  template <typename Value>
  Value reject() {
    ok_ = false;
    rest_ = {};
    return Value{};
  }

  template <typename Integer>
  Integer big_endian() {
    std::uint64_t value = 0;
    for (const std::uint8_t byte : take(sizeof(Integer))) value = value << 8U | byte;
    return static_cast<Integer>(value);
  }

  std::int64_t compact_length() { return static_cast<std::int64_t>(unsigned_varint() - 1); }
  Bytes nullable(std::int64_t length) { return length == -1 ? Bytes{} : take(length); }

  Bytes rest_;
  std::int64_t elements_ = 0;
  bool flexible_;
  bool ok_ = true;
};

}  // namespace whylag::kafka
