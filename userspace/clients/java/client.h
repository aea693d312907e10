#pragma once

#include <map>

#include "clients/client.h"
#include "clients/java/agent.h"
#include "clients/java/consumers.h"

namespace whylag::clients {

// kafka-clients in a HotSpot JVM, which is read from its memory, and hooked by an agent under --jvm-attach.
class JavaClient final : public Client {
 public:
  explicit JavaClient(Subject& subject) : subject_(subject) {}

  void detect(const Sign& sign) override;
  void hook(const Sign& sign) override;
  void on_event(Bytes raw, Events& out) override;
  void refresh(Instant now, Events& out) override;
  Duty duty_of(const runtimes::Task& task) override;
  Employment employment_of(const runtimes::Task& task) override {
    return consumers_ && consumers_->holds_record(task) ? Employment::with_record : Employment::none;
  }
  [[nodiscard]] bool is_attaching() const override { return state_ != State::settled; }
  [[nodiscard]] bool awaits_evidence() const override { return agent_ || state_ == State::deferred; }

 private:
  enum class State : std::uint8_t { settled, deferred, attaching };

  void withdraw_agent(Instant now, Events& out);
  void attach_agent(Instant now);
  void await_agent(Instant now, Events& out);
  void open_consumers(Instant now);
  void read_consumers(Instant now, Events& out);
  // A poll's event names its group.
  void on_agent_event(const wl_record& record, Events& out);

  Subject& subject_;
  State state_ = State::settled;
  std::optional<JvmAgent> agent_;
  std::map<ClientHandle, std::string> groups_;
  std::unique_ptr<java::Consumers> consumers_;
  Obstacle why_unopened_;
  Obstacle why_unread_;
  std::optional<Instant> resume_at_;
  Instant next_opening_;
  Duration between_openings_{};
};

}  // namespace whylag::clients
