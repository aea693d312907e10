#include "kafka/protocol.h"

#include <string_view>

#include "whylag/kafka_facts.h"

namespace whylag::kafka {

std::optional<Versions> versions_of(Api api) {
  switch (api) {
    case Api::fetch: return Versions{4, 18, 12};
    case Api::metadata: return Versions{0, 13, 9};
    case Api::offset_commit: return Versions{0, 10, 8};
    case Api::offset_fetch: return Versions{0, 10, 6};
    case Api::join_group: return Versions{0, 9, 6};
    case Api::heartbeat: return Versions{0, 4, 4};
    case Api::leave_group:
    case Api::sync_group: return Versions{0, 5, 4};
  }
  return std::nullopt;
}

std::string spell_topic_id(const TopicId& id) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text{kTopicIdPrefix};
  unsigned bits = 0;
  unsigned bit_count = 0;
  for (const std::uint8_t byte : id) {
    bits = bits << 8U | byte;
    for (bit_count += 8; bit_count >= 6; bit_count -= 6) text += kDigits[(bits >> (bit_count - 6)) & 63U];
  }
  return text + kDigits[(bits << (6 - bit_count)) & 63U];
}

}  // namespace whylag::kafka
