#pragma once

#include "analysis/ownership.h"

namespace whylag::analysis {

// Tells one period's journal to the consumers that each entry belongs to.
class Dispatcher {
 public:
  Dispatcher(Context& context, const Links& links, const CallTracker& calls, const EncryptedPeers& encrypted,
             Consumers& consumers)
      : context_(context), links_(links), calls_(calls), encrypted_(encrypted), consumers_(consumers) {}

  // The entries are in time order. `has_hooks`: a librdkafka client that polled would show it.
  void tell(std::span<const JournalEntry> entries, Interval period, bool has_hooks);

 private:
  using Phases = std::map<Consumer*, std::map<Tid, Turns::Phase>>;

  Phases look_ahead(std::span<const JournalEntry> entries, Ownership::Pollers& pollers, bool has_hooks);
  void look_ahead(const Event& event, Phases& phases, std::set<Tid>& hooked_threads);
  [[nodiscard]] Consumer::Roles roles_of(Consumer& consumer, Duration length, bool has_hooks) const;
  void on(Instant time, const ThreadSpan& span);
  void on(Instant time, const CallBegan& began);
  void on(Instant time, const CallEnded& ended);
  void on(Instant time, const GcPause& pause);
  void on(Instant time, const Sampled& sample);
  void on(Instant time, const Told& told);
  void on_hook(const Event& hook, ClientHandle client);
  void on_fact(const Event& at, const KafkaFact& fact);
  Consumer* consumer_of(const Event& hook, ClientHandle client);

  Context& context_;
  const Links& links_;
  const CallTracker& calls_;
  const EncryptedPeers& encrypted_;
  Consumers& consumers_;
  std::optional<Ownership> ownership_;
  Loads loads_;
  std::map<ClientHandle, Consumer*> goroutines_;
};

// The client or the goroutine that a hook event names. Nothing for any other event.
std::optional<ClientHandle> client_in(const Event& event);

}  // namespace whylag::analysis
