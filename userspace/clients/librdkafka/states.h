#pragma once

#include "clients/client.h"
#include "clients/librdkafka/consumer.h"
#include "clients/pace.h"

namespace whylag::clients::librdkafka {

// Tells the state of a process's consumers, from when they are found until they are closed.
class States {
 public:
  States(Subject& subject, const ClientMemory& memory) : subject_(subject), memory_(memory) {}

  void follow(ClientHandle client);
  void note_poll(ClientHandle client, Tid thread);
  void refresh(Instant now, Events& out);

  // Whether the hooks have shown that this thread alone polls one of them.
  [[nodiscard]] bool is_poller(Tid thread) const;
  // Whether one has been left unpolled for longer than a handler that keeps up would.
  [[nodiscard]] bool has_neglected_consumer() const;

 private:
  struct Consumer {
    std::optional<ConsumerReader> reader;
    std::optional<ClientState> told;
    Instant told_at;
    int failures = 0;           // in a row
    std::optional<Tid> poller;  // zero once a second thread has polled
  };

  Reading<ClientState> read(ClientHandle client, Consumer& consumer);
  // Returns whether it is still there.
  bool tell(ClientHandle client, Consumer& consumer, Events& out);
  void explain(Instant now, Events& out);

  Subject& subject_;
  const ClientMemory& memory_;
  std::map<ClientHandle, Consumer> consumers_;
  Pace pace_{std::chrono::milliseconds{100}, 0.0025};
  bool shares_clock_ = false;
  bool has_explained_ = false;
};

}  // namespace whylag::clients::librdkafka
