#include "protocols/kafka/trace_context.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <string_view>

#include "protocols/kafka/wire_reader.h"

namespace whylag::kafka {
namespace {

using std::string_view;

constexpr std::size_t kIdDigits = 32;

string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

inline bool is_named(string_view key, string_view lower_case_name) {
  return key.size() == lower_case_name.size() &&
         (key == lower_case_name || std::ranges::equal(key, lower_case_name, {}, lower));
}

string_view until(string_view text, string_view delimiters) { return text.substr(0, text.find_first_of(delimiters)); }

string_view after(string_view text, string_view marker) {
  const std::size_t at = text.find(marker);
  return at == string_view::npos ? string_view{} : text.substr(at + marker.size());
}

[[gnu::always_inline]] inline std::optional<std::uint64_t> from_sixteen_digits(const char* text) {
  using Digits [[gnu::vector_size(16)]] = std::uint8_t;
  using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
  using Octets [[gnu::vector_size(8)]] = std::uint8_t;
  static_assert(std::endian::native == std::endian::little);
  Digits digits{};
  std::memcpy(&digits, text, sizeof(digits));
  const auto is_letter = std::bit_cast<Digits>((digits | 0x20) - 'a' < 6);
  const auto is_hex = std::bit_cast<std::array<std::uint64_t, 2>>(is_letter | std::bit_cast<Digits>(digits - '0' < 10));
  if (~(is_hex[0] & is_hex[1]) != 0) return std::nullopt;
  const auto pairs = std::bit_cast<Pairs>((digits & 0x0f) + (is_letter & 9));
  return be64toh(std::bit_cast<std::uint64_t>(__builtin_convertvector(pairs << 4 | pairs >> 8, Octets)));
}

// Of up to 16 digits.
std::optional<std::uint64_t> number_in(string_view digits) {
  std::array<char, kIdDigits / 2> padded{};
  if (digits.size() > padded.size()) return std::nullopt;
  padded.fill('0');
  std::ranges::copy(digits, padded.end() - digits.size());
  return from_sixteen_digits(padded.data());
}

// Only hex digits get through, so no header can carry other text into a report.
PackedTraceId from_hex(string_view digits) {
  const std::size_t split = digits.size() - std::min(digits.size(), kIdDigits / 2);
  const auto high = number_in(digits.substr(0, split));
  const auto low = number_in(digits.substr(split));
  return high && low ? PackedTraceId{*high, *low} : PackedTraceId{};
}

SpanId span_from_hex(string_view digits) { return SpanId{number_in(digits).value_or(0)}; }

std::uint64_t from_decimal(string_view value) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  return error == std::errc{} && end == value.data() + value.size() ? number : 0;
}

// version-trace-span-flags, of 2, 32, 16 and 2 digits.
TraceContext from_traceparent(string_view value) {
  if (value.size() < 55 || value[2] != '-' || value[35] != '-' || value[52] != '-') return {};
  const auto high = from_sixteen_digits(&value[3]);
  const auto low = from_sixteen_digits(&value[19]);
  if (!high || !low) return {};
  return {{*high, *low}, SpanId{from_sixteen_digits(&value[36]).value_or(0)}};
}

// A version, then the fields 0, 1 and 2, each after its number: trace, span and flags.
TraceContext from_elastic_binary(string_view value) {
  if (value.size() != 29 || value[1] != 0 || value[18] != 1) return {};
  const Bytes bytes{reinterpret_cast<const std::uint8_t*>(value.data()), value.size()};
  const auto word_at = [&](std::size_t at) { return be64toh(value_in<std::uint64_t>(bytes, at)); };
  return {{word_at(2), word_at(10)}, SpanId{word_at(19)}};
}

// A lone "0" or "1" is only a sampling decision.
TraceContext from_b3(string_view value) {
  const string_view id = until(value, "-");
  if (id.size() != kIdDigits && id.size() != kIdDigits / 2) return {};
  return {from_hex(id), span_from_hex(until(after(value, "-"), "-"))};
}

// The colons may be URL-encoded.
TraceContext from_jaeger(string_view value) {
  const string_view id = until(value, ":%");
  if (id.size() == value.size()) return {};
  const std::size_t colon = value[id.size()] == ':' ? 1 : 3;
  return {from_hex(id), span_from_hex(until(value.substr(std::min(id.size() + colon, value.size())), ":%"))};
}

TraceContext from_xray(string_view value) {
  const string_view root = until(after(value, "Root=1-"), "; ");
  if (root.size() != kIdDigits + 1 || root[8] != '-') return {};
  return {from_hex(std::string{root.substr(0, 8)}.append(root.substr(9))),
          span_from_hex(until(after(value, "Parent="), "; "))};
}

TraceContext from_datadog(string_view value) { return {{.low = from_decimal(value)}}; }

// The second field, in base64.
TraceContext from_skywalking(string_view value) {
  constexpr string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr std::size_t kLongestField = 128;
  const string_view field = until(after(value, "-"), "-=");
  if (field.size() > kLongestField || field.find_first_not_of(kBase64) != string_view::npos) return {};
  TraceId id;
  std::size_t bits = 0;
  for (std::size_t i = 0; i < field.size(); ++i) {
    bits = bits << 6U | kBase64.find(field[i]);
    if (i % 4 != 0) id += lower(static_cast<char>(bits >> (6 - i % 4 * 2)));
  }
  if (id.empty() || id.find_first_not_of("0123456789abcdef.-") != TraceId::npos) return {};
  return {{.other = std::make_shared<const TraceId>(std::move(id))}};
}

struct Format {
  string_view header;
  TraceContext (*read)(string_view value);
};

// In order of preference: some tracers write several.
constexpr std::array kFormats{
    Format{"traceparent", from_traceparent},
    Format{"elastic-apm-traceparent", from_traceparent},
    Format{"elasticapmtraceparent", from_elastic_binary},
    Format{"b3", from_b3},
    Format{"x-b3-traceid", from_b3},
    Format{"uber-trace-id", from_jaeger},
    Format{"x-amzn-trace-id", from_xray},
    Format{"x-datadog-trace-id", from_datadog},
    Format{"sw8", from_skywalking},
};

[[gnu::noinline]] TraceContext find_in_any_format(Bytes encoded_headers) {
  WireReader in{encoded_headers};
  TraceContext found;
  const Format* best = kFormats.end();
  // What these formats keep in headers of their own.
  string_view datadog_high_bits;
  string_view datadog_span;
  string_view b3_span;
  for (std::int64_t left = in.varint(); left > 0 && in.ok(); --left) {
    const string_view key = as_text(in.varint_bytes());
    const string_view value = as_text(in.varint_bytes());
    if (is_named(key, "x-datadog-tags")) datadog_high_bits = until(after(value, "_dd.p.tid="), ",");
    if (is_named(key, "x-datadog-parent-id")) datadog_span = value;
    if (is_named(key, "x-b3-spanid")) b3_span = value;
    const Format* format =
        std::ranges::find_if(kFormats, [&](const Format& each) { return is_named(key, each.header); });
    // A relay appends its own context to that of the record that it copies, so of equals the last wins.
    if (format == kFormats.end() || format > best) continue;
    if (TraceContext context = format->read(value); !context.id.empty()) {
      found = std::move(context);
      best = format;
    }
  }
  if (found.id.empty()) return found;
  if (best->header == "x-b3-traceid") found.span = span_from_hex(b3_span);
  if (best->read != from_datadog) return found;
  found.span = SpanId{from_decimal(datadog_span)};
  if (datadog_high_bits.size() == kIdDigits / 2) found.id.high = number_in(datadog_high_bits).value_or(0);
  return found;
}

}  // namespace

// Most traced records end in the header that no other can outrank.
TraceContext find_trace_context(Bytes encoded_headers) {
  WireReader in{encoded_headers};
  string_view key;
  string_view value;
  for (std::int64_t left = in.varint(); left > 0 && in.ok(); --left) {
    key = as_text(in.varint_bytes());
    value = as_text(in.varint_bytes());
  }
  if (key == kFormats.front().header) {
    if (TraceContext context = from_traceparent(value); !context.id.empty()) return context;
  }
  return find_in_any_format(encoded_headers);
}

}  // namespace whylag::kafka
