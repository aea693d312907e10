// Finds the consumers of one JVM and the threads that poll them, and tells of their state.
#pragma once

#include "clients/java/consumer.h"
#include "clients/java/duties.h"
#include "clients/pace.h"

namespace whylag::clients::java {

class Consumers {
 public:
  explicit Consumers(std::unique_ptr<runtimes::hotspot::Jvm> jvm) : jvm_(std::move(jvm)) {}

  // Adds a ClientState for each that has changed, or has not been told of for a second.
  void refresh(Instant now, std::vector<Event>& out);
  Duty duty_of(const runtimes::Task& task);
  bool holds_record(const runtimes::Task& task) { return duties_.holds_record(task); }
  // By one of the application's threads.
  void on_send(Tid thread, std::uint64_t socket);
  // A client has started a thread.
  void look_again() { discoveries_ = pace_of_discoveries(); }

  [[nodiscard]] bool has_any() const { return !known_.empty(); }
  [[nodiscard]] Obstacle why_unread() const;

 private:
  struct Known {
    Consumer consumer;
    std::optional<ClientState> told = {};
    Instant told_at = {};
    int failed_readings = 0;
    // Its last poll, when its poller was last found running.
    std::optional<Instant> poll_before_run = {};
  };
  // What one search has shown of a consumer.
  struct Lead {
    runtimes::Address fetcher = 0;
    std::vector<TaskId> pollers;
  };

  // Together under a quarter of a percent of a core.
  static Pace pace_of_discoveries() { return {std::chrono::seconds{1}, 0.0002}; }
  static Pace pace_of_searches() { return {std::chrono::milliseconds{500}, 0.0001}; }
  static Pace pace_of_readings() { return {std::chrono::milliseconds{100}, 0.002}; }

  void discover(std::vector<Event>& out);
  std::vector<Consumer::Ways> ways_to_each();
  void link_pollers();
  std::vector<Lead> search_for_consumers();
  [[nodiscard]] TaskId poller_by_name(const Known& known) const;
  TaskId poller_by_sockets(Known& known);
  void tell(Known& known, Instant now, std::vector<Event>& out);

  std::unique_ptr<runtimes::hotspot::Jvm> jvm_;
  Roots roots_{*jvm_};
  Duties duties_{*jvm_};
  std::vector<Known> known_;
  std::unordered_map<std::uint64_t, Tid> senders_;  // by socket
  std::uint64_t handles_given_ = 0;
  std::size_t pollers_searched_ = 0;
  bool has_unrecognised_ = false;
  // The first look at anything new loads its classes' fields. A pace then begins again, so that this holds nothing up.
  Pace discoveries_ = pace_of_discoveries();
  Pace searches_ = pace_of_searches();
  Pace readings_ = pace_of_readings();
};

}  // namespace whylag::clients::java
