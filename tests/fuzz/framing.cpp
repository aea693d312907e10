// The kernel's framing feeding the decoder. The input is a series of calls: a byte for direction and length, then
// bytes.
#include "protocols/kafka/decoder.h"
#include "support/kernel_stream.h"

namespace fuzz_framing {

int run(const std::uint8_t* data, std::size_t size) {
  static whylag::kafka::Decoder decoder;
  wl_connection connection{};
  for (whylag::Bytes rest{data, size}; !rest.empty();) {
    const whylag::Bytes call = rest.subspan(1, std::min<std::size_t>(rest[0] / 2, rest.size() - 1));
    for (whylag::Chunk& chunk : whylag::test::copied_from(connection, call, rest[0] % 2 == 0)) {
      if (!whylag::kafka::versions_of(whylag::kafka::Api{chunk.api_key})) std::abort();
      decoder.add({}, std::move(chunk));
    }
    rest = rest.subspan(1 + call.size());
  }
  decoder.forget({});
  return 0;
}

}  // namespace fuzz_framing
