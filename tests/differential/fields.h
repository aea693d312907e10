// For each API: the fields that whylag's reader gives, beside those that went into the message.
#pragma once

#include <nlohmann/json.hpp>

#include "protocols/kafka/protocol.h"

namespace whylag::test {

using Json = nlohmann::json;

struct Compared {
  Json read;
  Json written;
};

Compared compare_request(kafka::Api api, int version, kafka::WireReader& in, const Json& message);
Compared compare_response(kafka::Api api, int version, kafka::WireReader& in, const Json& message);

}  // namespace whylag::test
