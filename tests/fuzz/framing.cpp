// The kernel's framing feeding the decoder. The input is a series of calls: a byte for direction and length, then
// bytes.
#include "bpf/kafka_framing.h"
#include "kafka/decoder.h"

namespace {

using whylag::Bytes;

void transfer(wl_connection& connection, Bytes call, bool is_request, whylag::kafka::Decoder& decoder) {
  wl_flow& flow = is_request ? connection.requests : connection.responses;
  while (!call.empty()) {
    const std::size_t taken = flow.body_left == 0 ? 1 : std::min<std::size_t>(flow.body_left, call.size());
    if (flow.body_left == 0) {
      const auto step = is_request ? wl_request_header_byte(&connection, call[0], call.size() - 1)
                                   : wl_response_header_byte(&connection, call[0], true);
      if (step == WL_HEADER_INVALID) return;
    } else {
      if (flow.copy && !whylag::kafka::versions_of(whylag::kafka::Api{flow.frame.api_key})) std::abort();
      if (flow.copy) {
        decoder.add({}, {{},
                         is_request,
                         flow.frame.api_key,
                         flow.frame.api_version,
                         flow.frame.correlation_id,
                         flow.client_id_length,
                         flow.body_length,
                         flow.body_length - flow.body_left,
                         {call.begin(), call.begin() + static_cast<std::ptrdiff_t>(taken)}});
      }
      flow.body_left -= taken;
    }
    call = call.subspan(taken);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static whylag::kafka::Decoder decoder;
  wl_connection connection{};
  for (Bytes rest{data, size}; !rest.empty();) {
    const Bytes call = rest.subspan(1, std::min<std::size_t>(rest[0] / 2, rest.size() - 1));
    transfer(connection, call, rest[0] % 2 == 0, decoder);
    rest = rest.subspan(1 + call.size());
  }
  decoder.forget({});
  return 0;
}
