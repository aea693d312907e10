// A record's headers. The input is also tried as the value of every header that is known.
#include "protocols/kafka/trace_context.h"
#include "support/wire_writer.h"

namespace fuzz_trace_headers {
namespace {

void find_and_check(whylag::Bytes headers) {
  const whylag::TraceId id = whylag::kafka::find_trace_context(headers).id.text();
  if (id.size() > 96 || id.find_first_not_of("0123456789abcdef.-") != whylag::TraceId::npos) std::abort();
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  const std::string value{data, data + size};
  find_and_check({data, size});
  for (const char* name : {"traceparent", "elasticapmtraceparent", "b3", "uber-trace-id", "X-Amzn-Trace-Id",
                           "x-datadog-trace-id", "sw8"}) {
    find_and_check(whylag::test::encode_headers({{name, value}}));
  }
  find_and_check(whylag::test::encode_headers({{"x-datadog-trace-id", "1"}, {"x-datadog-tags", value}}));
  return 0;
}

}  // namespace fuzz_trace_headers
