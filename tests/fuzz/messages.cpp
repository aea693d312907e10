// Exchanges on one connection. Each is an API key, a version, and a request and a response behind 16-bit lengths.
#include "protocols/kafka/conversation.h"

namespace fuzz_messages {

int run(const std::uint8_t* data, std::size_t size) {
  static whylag::kafka::Inflater inflater;
  whylag::kafka::Conversation conversation;
  for (whylag::kafka::WireReader in{{data, size}}; !in.rest().empty();) {
    whylag::Chunk frame{.api_key = in.int8(), .api_version = in.int8()};
    for (const bool is_request : {true, false}) {
      const auto length = static_cast<std::uint16_t>(in.int16());
      const whylag::Bytes body = in.take(std::min<std::int64_t>(length, std::ssize(in.rest())));
      frame.is_request = is_request;
      frame.bytes.assign(body.begin(), body.end());
      conversation.read(frame, inflater);
    }
  }
  return 0;
}

}  // namespace fuzz_messages
