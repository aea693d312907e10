#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whylag/kafka_facts.h"

namespace whylag::kafka {

struct Decoded {
  template <typename Fact>
  void add(Fact fact, std::optional<std::string> group = std::nullopt) {
    facts.push_back({{}, std::move(group), std::move(fact)});
  }

  std::vector<KafkaFact> facts;
  std::uint64_t errors = 0;
};

}  // namespace whylag::kafka
