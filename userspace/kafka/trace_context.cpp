#include "kafka/trace_context.h"

#include <algorithm>
#include <string_view>

#include "kafka/wire_reader.h"

namespace whylag::kafka {
namespace {

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

bool is_named(std::string_view key, std::string_view lower_case_name) {
  return std::ranges::equal(key, lower_case_name, {}, lower);
}

// Only hex digits get through, so no header can carry other text into a report.
TraceId from_hex(std::string_view digits) {
  TraceId id{digits};
  std::ranges::transform(id, id.begin(), lower);
  const bool valid = id.find_first_not_of("0123456789abcdef") == TraceId::npos;
  return valid && id.find_first_not_of('0') != TraceId::npos ? id : TraceId{};
}

// version-trace-span-flags, of 2, 32, 16 and 2 digits.
TraceId from_traceparent(std::string_view value) {
  if (value.size() < 55 || value[2] != '-' || value[35] != '-' || value[52] != '-') return {};
  return from_hex(value.substr(3, 32));
}

}  // namespace

TraceId find_trace_id(Bytes encoded_headers) {
  WireReader in{encoded_headers};
  TraceId found;
  for (std::int64_t left = in.varint(); left > 0 && in.ok(); --left) {
    const std::string_view key = as_text(in.varint_bytes());
    const std::string_view value = as_text(in.varint_bytes());
    // A relay appends its own context to that of the record that it copies, and readers take the last.
    if (is_named(key, "traceparent")) {
      if (TraceId id = from_traceparent(value); !id.empty()) found = std::move(id);
    }
  }
  return found;
}

}  // namespace whylag::kafka
