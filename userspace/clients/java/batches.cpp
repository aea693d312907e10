#include "clients/java/batches.h"

#include <endian.h>

#include <limits>

namespace whylag::clients::java {
namespace {

constexpr std::size_t kMostEarlierBatches = 48;

constexpr std::uint32_t kLengthAt = 8;
constexpr std::uint32_t kBytesBeforeBody = 12;
constexpr std::uint32_t kMagicAt = 16;
constexpr std::uint32_t kLowAttributesAt = 22;
constexpr std::uint32_t kLastDeltaAt = 23;
constexpr std::uint32_t kFirstTimestampAt = 27;
constexpr std::uint32_t kLastTimestampAt = 35;
constexpr std::uint32_t kBytesRead = 43;
constexpr std::uint8_t kMagic = 2;
constexpr std::uint8_t kHasLogAppendTime = 0x08;
// Control records, and a batch whose first timestamp is the time to delete it.
constexpr std::uint8_t kHasNoRecordsTimes = 0x20 | 0x40;

bool is_header(Bytes bytes) { return !bytes.empty() && bytes[kMagicAt] == kMagic; }

std::optional<BatchHeader> parse(Bytes header) {
  if (!is_header(header) || (header[kLowAttributesAt] & kHasNoRecordsTimes) != 0) return std::nullopt;
  const auto long_at = [&](std::uint32_t at) {
    return static_cast<std::int64_t>(be64toh(value_in<std::uint64_t>(header, at)));
  };
  const Offset first = long_at(0);
  const std::int64_t delta = be32toh(value_in<std::uint32_t>(header, kLastDeltaAt));
  const std::chrono::milliseconds latest{long_at(kLastTimestampAt)};
  const std::chrono::milliseconds earliest = (header[kLowAttributesAt] & kHasLogAppendTime) != 0
                                                 ? latest
                                                 : std::chrono::milliseconds{long_at(kFirstTimestampAt)};
  if (first < 0 || first >= std::numeric_limits<Offset>::max() - delta || std::min(earliest, latest).count() <= 0)
    return std::nullopt;
  return BatchHeader{first, first + delta, WallTime{earliest}, WallTime{latest}};
}

}  // namespace

std::vector<BatchHeader> batches_up_to(const runtimes::hotspot::Object& fetch, Offset position) {
  const auto buffer = fetch["currentBatch"].as("/DefaultRecordBatch")["buffer"];
  const auto bytes = buffer["hb"];
  const std::int64_t current_at = buffer.number("offset").value_or(-1);
  const auto current = parse(bytes.bytes(current_at, kBytesRead));
  if (!current || position <= current->first_offset || position > current->last_offset + 1) return {};

  const auto all = fetch["batches"]["logInputStream"]["buffer"];
  std::int64_t at = all["hb"] == bytes ? all.number("offset").value_or(current_at) : current_at;
  std::vector<BatchHeader> batches;
  for (std::size_t read = 0; at < current_at && read < kMostEarlierBatches; ++read) {
    const auto header = bytes.bytes(at, kBytesRead);
    if (!is_header(header)) return {*current};
    if (const auto batch = parse(header)) batches.push_back(*batch);
    at += kBytesBeforeBody + std::int64_t{be32toh(value_in<std::uint32_t>(header, kLengthAt))};
  }
  batches.push_back(*current);
  const auto overlap = [](const BatchHeader& one, const BatchHeader& next) {
    return one.last_offset >= next.first_offset;
  };
  return at <= current_at && std::ranges::adjacent_find(batches, overlap) == batches.end() ? batches
                                                                                           : std::vector{*current};
}

}  // namespace whylag::clients::java
