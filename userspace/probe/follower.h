#pragma once

#include <functional>
#include <memory>

#include "probe/programs.h"
#include "whylag/events.h"

namespace whylag::probe {

using Events = std::vector<Event>;

// Looks after one process that has, or may have, a Kafka client. The probe itself knows no client.
class Follower {
 public:
  virtual ~Follower() = default;

  // The kernel has found a sign of a client.
  virtual void on_sign(const wl_process& sign, Events& out) = 0;
  // Every event of the process, before the probe translates those that it can.
  virtual void on_event(Bytes raw, Events& out) = 0;
  virtual void refresh(Instant now, Events& out) = 0;

  // The kernel watches a process that polls or fetches. One that is stuck, or encrypted, may be seen to do neither.
  [[nodiscard]] virtual bool shows_consumer() const = 0;
  [[nodiscard]] virtual bool has_client_at_work() const = 0;
  [[nodiscard]] virtual bool is_attaching() const = 0;
  // It is a JVM, into which an agent may be loaded.
  [[nodiscard]] virtual bool may_have_agent() const = 0;
  // It is watched only because the scope names it, and has shown nothing of Kafka for all that this has cost.
  [[nodiscard]] virtual bool is_bystander(Instant now) const = 0;

  // Those that have done their job, have shown nothing, or cost too much.
  virtual Breakpoints release_spent_hooks(Instant now) = 0;
  virtual Breakpoints release_all_hooks() = 0;
  // Drops what can be read again.
  virtual void shed() = 0;
};

using Follow = std::function<std::unique_ptr<Follower>(const Programs& programs, const wl_process& first_sign)>;

}  // namespace whylag::probe
