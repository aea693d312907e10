#include "protocols/kafka/record_batches.h"

#include <algorithm>
#include <limits>
#include <set>

#include "protocols/kafka/trace_context.h"
#include "whylag/record_summary.h"

namespace whylag::kafka {
namespace {

constexpr unsigned kCodecMask = 0x07;
constexpr unsigned kLogAppendTime = 0x08;
constexpr unsigned kTransactional = 0x10;
constexpr unsigned kControl = 0x20;
constexpr Offset kHighestOffset = std::numeric_limits<Offset>::max() / 2;
// A fetch of tiny, well-compressed records could otherwise take many times its size to describe.
constexpr std::size_t kMostRecordsPerPartition = 200'000;

struct BatchHeader {
  Offset base_offset = 0;
  unsigned attributes = 0;
  std::int32_t last_offset_delta = 0;
  std::int64_t base_timestamp = 0;
  std::int64_t max_timestamp = 0;
  std::int64_t producer_id = 0;
  std::int32_t count = 0;
};

std::optional<BatchHeader> read_header(Offset base_offset, WireReader& in) {
  BatchHeader header{.base_offset = base_offset};
  in.int32();  // leader epoch
  const bool is_current_format = in.int8() == 2;
  in.int32();  // CRC
  header.attributes = static_cast<std::uint16_t>(in.int16());
  header.last_offset_delta = in.int32();
  header.base_timestamp = in.int64();
  header.max_timestamp = in.int64();
  header.producer_id = in.int64();
  in.int16();  // producer epoch
  in.int32();  // base sequence
  header.count = in.int32();
  const bool valid = in.ok() && is_current_format && base_offset >= 0 && base_offset <= kHighestOffset &&
                     header.last_offset_delta >= 0 && header.count >= 0;
  return valid ? std::optional{header} : std::nullopt;
}

std::optional<WallTime> timestamp_of(const BatchHeader& header, std::int64_t delta) {
  std::int64_t time = header.max_timestamp;
  if ((header.attributes & kLogAppendTime) == 0 && __builtin_add_overflow(header.base_timestamp, delta, &time))
    return {};
  return time < 0 ? std::nullopt : std::optional{WallTime{std::chrono::milliseconds{time}}};
}

// Each record's length leads to the next, a cache miss away. Most are about as long as the last.
void prefetch_records_after(Bytes record) {
  constexpr std::size_t kRecordsAhead = 3;
  constexpr std::size_t kCacheLine = 64;
  const auto guess = reinterpret_cast<std::uintptr_t>(record.data()) + kRecordsAhead * record.size();
  for (const std::uintptr_t address : {guess - kCacheLine, guess})
    __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

bool read_records(const BatchHeader& header, Bytes encoded, Offset fetch_offset, std::vector<FetchedRecord>& records) {
  WireReader in{encoded};
  std::int64_t previous_delta = -1;
  for (std::int32_t i = 0; i < header.count; ++i) {
    WireReader record{in.varint_bytes()};
    prefetch_records_after(record.rest());
    record.int8();  // attributes
    const std::int64_t timestamp_delta = record.varint();
    const std::int64_t offset_delta = record.varint();
    record.varint_bytes();  // key
    record.varint_bytes();  // value
    if (!record.ok() || offset_delta <= previous_delta || offset_delta > header.last_offset_delta) return false;
    previous_delta = offset_delta;
    const Offset offset = header.base_offset + offset_delta;
    if (offset < fetch_offset) continue;
    TraceContext trace = find_trace_context(record.rest());
    records.push_back({offset, timestamp_of(header, timestamp_delta), std::move(trace.id), trace.span});
  }
  return true;
}

// Formats 0 and 1, which brokers before 4.0 may still hold.
bool is_legacy_message(Offset offset, Bytes message) {
  constexpr std::size_t kMagicAt = 4;
  return message.size() > kMagicAt && message[kMagicAt] < 2 && offset >= 0 && offset <= kHighestOffset;
}

// They have no headers, so a compressed one is not worth opening. Its offset is that of the last record inside.
FetchedBatch read_legacy_message(Offset offset, WireReader& in, Offset fetch_offset,
                                 const std::vector<FetchedBatch>& earlier) {
  in.int32();  // CRC
  const bool has_timestamp = in.int8() == 1;
  if ((static_cast<unsigned>(in.int8()) & kCodecMask) != 0) {
    return {std::clamp<Offset>(earlier.empty() ? fetch_offset : earlier.back().last_offset + 1, 0, offset),
            offset,
            {},
            false};
  }
  if (offset < fetch_offset) return {offset, offset, {}};
  return {offset, offset, {{offset, timestamp_of({.base_timestamp = has_timestamp ? in.int64() : -1}, 0), {}}}};
}

wl_records summary_of(const FetchedPartition& data) {
  if (data.form == RecordsForm::summarised) return value_in<wl_records>(data.records, 0);
  wl_records summary{};
  for (Bytes rest = data.records; rest.size() >= WL_BATCH_HEADER_BYTES;) {
    rest = rest.subspan(wl_add_batch(&summary, rest.data(), static_cast<std::uint32_t>(rest.size())));
  }
  return summary;
}

// One batch, with a few records that stand for all, evenly spread over its offsets and timestamps.
std::vector<FetchedBatch> estimate(const wl_records& summary, Offset fetch_offset) {
  constexpr std::int64_t kMostEstimates = 4;
  const Offset next = summary.next_offset;
  if (next <= fetch_offset || next > kHighestOffset || summary.first_offset < 0 || summary.first_offset >= next)
    return {};
  if (summary.count == 0) return {{fetch_offset, next - 1, {}}};
  const Offset first = std::max<Offset>(summary.first_offset, fetch_offset);
  const std::int64_t stated =
      static_cast<std::int64_t>(std::min<std::uint64_t>(summary.count, std::numeric_limits<std::int32_t>::max()));
  const std::int64_t count = std::clamp<std::int64_t>(stated - (first - summary.first_offset), 1, next - first);
  const std::int64_t parts = std::min(count, kMostEstimates);

  FetchedBatch batch{fetch_offset > 0 ? fetch_offset : first, next - 1, {}, false};
  for (std::int64_t part = 0; part < parts; ++part) {
    FetchedRecord& record = batch.records.emplace_back(FetchedRecord{first + (next - first) / parts * part});
    record.count = static_cast<std::uint32_t>(count / parts + (part + 1 == parts ? count % parts : 0));
    if (summary.first_timestamp < 0 || summary.last_timestamp < 0) continue;
    const std::int64_t middle =
        summary.first_timestamp + (summary.last_timestamp - summary.first_timestamp) / (2 * parts) * (2 * part + 1) +
        (summary.last_timestamp - summary.first_timestamp) % (2 * parts) * (2 * part + 1) / (2 * parts);
    record.timestamp = WallTime{std::chrono::milliseconds{middle}};
  }
  return {std::move(batch)};
}

// A batch that cannot be opened, or that there is no room for, still counts.
std::vector<FetchedRecord> estimate_records(const BatchHeader& header, Offset fetch_offset) {
  const bool is_stamped_by_broker = (header.attributes & kLogAppendTime) != 0;
  auto batches = estimate({header.base_offset, header.base_offset + header.last_offset_delta + 1,
                           is_stamped_by_broker ? header.max_timestamp : header.base_timestamp, header.max_timestamp,
                           static_cast<std::uint64_t>(header.count)},
                          fetch_offset);
  return batches.empty() ? std::vector<FetchedRecord>{} : std::move(batches.front().records);
}

// A producer's batches are aborted from the first offset that the broker lists to the producer's next marker.
class AbortedProducers {
 public:
  explicit AbortedProducers(std::vector<AbortedTransaction> transactions) : ahead_(std::move(transactions)) {
    std::ranges::sort(ahead_, std::greater{}, &AbortedTransaction::first_offset);
  }

  bool is_delivered(const BatchHeader& header) {
    for (; !ahead_.empty() && ahead_.back().first_offset <= header.base_offset + header.last_offset_delta;
         ahead_.pop_back()) {
      open_.insert(ahead_.back().producer_id);
    }
    if ((header.attributes & kControl) != 0) {
      open_.erase(header.producer_id);
      return false;
    }
    return (header.attributes & kTransactional) == 0 || !open_.contains(header.producer_id);
  }

 private:
  std::vector<AbortedTransaction> ahead_;
  std::set<std::int64_t> open_;
};

}  // namespace

Batches read_record_batches(const FetchedPartition& data, Offset fetch_offset, Inflater& inflater) {
  if (data.form != RecordsForm::open) return {estimate(summary_of(data), fetch_offset)};
  Batches result;
  AbortedProducers aborted{data.aborted};
  std::size_t room = kMostRecordsPerPartition;
  for (WireReader in{data.records}; !in.rest().empty() && result.batches.size() < kMostRecordsPerPartition;) {
    const Offset base_offset = in.int64();
    WireReader body{in.take(in.int32())};
    if (!in.ok()) break;
    if (is_legacy_message(base_offset, body.rest())) {
      result.batches.push_back(read_legacy_message(base_offset, body, fetch_offset, result.batches));
      continue;
    }
    const auto header = read_header(base_offset, body);
    if (!header) {
      ++result.errors;
      break;
    }
    FetchedBatch& batch = result.batches.emplace_back();
    batch.first_offset = base_offset;
    batch.last_offset = base_offset + header->last_offset_delta;
    if (!aborted.is_delivered(*header)) continue;

    const auto count = static_cast<std::size_t>(header->count);
    const auto codec = static_cast<Codec>(header->attributes & kCodecMask);
    const auto encoded = count <= room ? inflater.inflate(codec, body.rest()) : std::nullopt;
    if (encoded) batch.records.reserve(std::min(count, encoded->size()));
    batch.opened = encoded && read_records(*header, *encoded, fetch_offset, batch.records);
    if (!batch.opened) batch.records = estimate_records(*header, fetch_offset);
    if (!batch.opened && count <= room) ++result.errors;
    room -= std::min(room, batch.records.size());
  }
  return result;
}

}  // namespace whylag::kafka
