#pragma once

#include "clients/client.h"
#include "clients/pace.h"
#include "runtimes/node/sleep_reader.h"

namespace whylag::clients {

// Node's clients are read on the wire, or through librdkafka. What only its memory shows is a handler that sleeps, so
// each sleep is told of as a task.
class NodeClient final : public Client {
 public:
  explicit NodeClient(Subject& subject) : subject_(subject) {}

  void hook(const Sign& sign) override;
  void refresh(Instant now, Events& out) override;

 private:
  struct Told {
    TaskId task{};
    Instant at;
  };

  void read_sleeps(Instant now, Events& out);

  Subject& subject_;
  std::unique_ptr<runtimes::node::SleepReader> reader_;
  int openings_left_ = 0;
  Pace opening_{std::chrono::seconds{2}, 0.01};
  Pace reading_{std::chrono::milliseconds{100}, 0.004};
  std::map<std::pair<Instant, Instant>, Told> told_;  // by a sleep's start and end
  std::uint64_t tasks_ = 0;
};

}  // namespace whylag::clients
