// How fast fetched records of 1 KiB with trace headers are decoded, beside the codec alone.
#include <random>

#include "protocols/kafka/record_batches.h"
#include "support/batches.h"

namespace whylag::test {
namespace {

constexpr std::size_t kValueBytes = 1024;
constexpr Offset kRecordsInBatch = 1000;

Buffer records_of_json() {
  std::minstd_rand random;
  WireWriter records;
  for (Offset offset = 0; offset < kRecordsInBatch; ++offset) {
    std::string value;
    while (value.size() < kValueBytes)
      value += fmt::format(R"({{"sku": {}, "price": {}}}, )", random() % 1000000, random() % 10000);
    WireWriter record;
    record.int8(0).varint(offset).varint(offset).varint(-1).varint_string(value.substr(0, kValueBytes));
    const Buffer encoded =
        record.raw(encode_headers({{"traceparent", "00-" + trace_of(offset) + "-00f067aa0ba902b7-01"}})).done();
    records.varint(std::ssize(encoded)).raw(encoded);
  }
  return records.done();
}

template <typename Action>
double seconds_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  if (!action()) throw std::runtime_error("a batch did not decode");
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(std::string_view name, kafka::Codec codec, const Buffer& records) {
  Batch batch{std::vector<Offset>(kRecordsInBatch), codec};
  batch.offsets.back() = kRecordsInBatch - 1;
  const Buffer compressed = compress(codec, records);
  const Buffer fetched = batch.around(compressed);
  kafka::Inflater inflater;
  std::vector<double> speeds;
  std::vector<double> shares;
  for (int round = 0; round < 301; ++round) {
    const double alone = seconds_of([&] { return inflater.inflate(codec, compressed).has_value(); });
    const double whole = seconds_of([&] {
      return !read_record_batches({.records = fetched}, 0, inflater).batches.at(0).records.at(0).trace_id.empty();
    });
    speeds.push_back(static_cast<double>(records.size()) / whole / 1e9);
    shares.push_back(100 * alone / whole);
  }
  fmt::print("| {} | {:.1f} GB/s | {} |\n", name, median_of(speeds),
             codec == kafka::Codec::none ? "" : fmt::format("{:.0f}%", median_of(shares)));
}

}  // namespace
}  // namespace whylag::test

int main() {
  try {
    fmt::print("\n| Codec | Decoding | Of the codec's own speed |\n|---|---|---|\n");
    const auto records = whylag::test::records_of_json();
    for (std::uint8_t codec = 0; const char* name : {"none", "gzip", "snappy", "lz4", "zstd"}) {
      whylag::test::measure(name, whylag::kafka::Codec{codec++}, records);
    }
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
