#pragma once

#include <memory>

#include "lookup/properties.h"
#include "whylag/observations.h"

struct rd_kafka_s;

namespace whylag::lookup {

// Asks a cluster about groups and offsets. The client has no group, so it can neither join nor commit.
class Broker {
 public:
  // An error names the line of a property that librdkafka refuses.
  static Result<std::unique_ptr<Broker>> open(const std::string& address, const std::vector<Property>& properties);

  // Blocks for a few seconds at most.
  Result<LookedUp> look_up(const Wanted& wanted);

 private:
  Broker();

  std::string last_complaint_;  // librdkafka's, which says more than a timeout does
  std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)> client_;
};

}  // namespace whylag::lookup
