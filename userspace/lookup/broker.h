#pragma once

#include <map>
#include <memory>

#include "lookup/properties.h"
#include "whylag/events.h"

struct rd_kafka_s;

namespace whylag::lookup {

// The node that leads each of a topic's partitions, or -1.
using Leaders = std::map<std::int32_t, std::int32_t>;

// Asks a cluster about groups and offsets. The client has no group, so it can neither join nor commit.
class Broker {
 public:
  // An error names the line of a property that librdkafka refuses.
  static Result<std::unique_ptr<Broker>> open(const std::string& address, const std::vector<Property>& properties);

  // Blocks for two seconds at most for each request.
  Result<LookedUp> look_up(const Wanted& wanted);

 private:
  Broker();
  Result<LookedUp> ask_about(const Wanted& wanted);

  std::map<std::string, Leaders> leaders_;
  Instant leaders_asked_;
  std::string last_complaint_;  // librdkafka's, which says more than a timeout does
  std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)> client_;
};

}  // namespace whylag::lookup
