#pragma once

#include <functional>
#include <future>

#include "lookup/broker.h"

namespace whylag::lookup {

// Asks the broker in the background, one round at a time, so that a slow one never holds up the probe.
class Lookups {
 public:
  explicit Lookups(std::unique_ptr<Broker> broker) : broker_(std::move(broker)) {}

  // Returns the answers that have come, and begins another round if one is due.
  std::vector<Event> collect(Instant now, const std::function<std::vector<Wanted>()>& wanted);
  // Why the last round failed, if it did.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  struct Round {
    std::vector<Event> answers;
    std::optional<Error> failure;
  };

  std::unique_ptr<Broker> broker_;
  std::future<Round> round_;
  Instant next_round_;
  std::optional<Error> failure_;
};

}  // namespace whylag::lookup
