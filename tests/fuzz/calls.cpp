// The kernel's excerpts feeding each protocol's reader. The input is a series of messages: a byte for the protocol and
// the direction, one for the length, then bytes. Each is also tried as an excerpt that no walk has shaped.
#include "protocols/calls/decoder.h"
#include "support/kernel_excerpts.h"

namespace fuzz_calls {

int run(const std::uint8_t* data, std::size_t size) {
  whylag::calls::Decoder decoder;
  std::uint32_t sequence = 0;
  for (whylag::Bytes rest{data, size}; rest.size() >= 2;) {
    const whylag::Bytes message = rest.subspan(2, std::min<std::size_t>(rest[1], rest.size() - 2));
    const auto protocol = static_cast<whylag::Protocol>(rest[0] / 4 % (WL_PROTOCOL_MONGODB + 1));
    whylag::Excerpt excerpt = whylag::test::excerpt_of(message, protocol, rest[0] % 2 == 0, rest[0] % 4 < 2);
    excerpt.sequence = ++sequence;
    decoder.add(excerpt);
    excerpt.socket = 2;
    excerpt.bytes.assign(message.begin(), message.end());
    decoder.add(excerpt);
    rest = rest.subspan(2 + message.size());
  }
  return 0;
}

}  // namespace fuzz_calls
