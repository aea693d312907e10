#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "clients/client.h"
#include "clients/librdkafka/duties.h"
#include "clients/librdkafka/hooks.h"
#include "clients/librdkafka/memory.h"
#include "clients/librdkafka/states.h"

namespace whylag::clients {

// One process's librdkafka clients: their hooks, and what they are.
class LibrdkafkaClient final : public Client {
 public:
  explicit LibrdkafkaClient(Subject& subject) : subject_(subject), hooks_(subject.programs, subject.pid) {}

  void hook(const Sign& sign) override;
  void on_event(Bytes raw, Events& out) override;
  // Looks for the clients of new main threads, and for new topics, and reads their state.
  void refresh(Instant now, Events& out) override;
  [[nodiscard]] bool awaits_evidence() const override { return subject_.found.uses_librdkafka; }
  Duty duty_of(const runtimes::Task& task) override;
  // Whether a thread that waits on this futex is polling.
  [[nodiscard]] bool is_queue_of_records(std::uint64_t futex) const;

  Breakpoints release_spent_hooks(Instant now) override;
  Breakpoints release_record_hooks() override { return hooks_.release_record_hooks(); }
  Result<> restore_record_hooks() override { return hooks_.restore_record_hooks(); }
  Breakpoints release_all_hooks() override { return hooks_.release_all(); }

 private:
  void on_hook(const wl_hook_event& hit, Events& out);
  void on_record(const wl_record& record, Events& out);
  void identify(Instant time, ClientHandle client, Events& out);
  void identify_if_new(Instant time, ClientHandle client, Events& out);
  [[nodiscard]] bool is_record_queue(const wl_call& call) const;

  Subject& subject_;
  LibrdkafkaHooks hooks_;
  ClientMemory memory_;
  librdkafka::States states_{subject_, memory_};
  librdkafka::Duties duties_;
  std::map<Tid, int> unresolved_main_threads_;  // with the attempts left
  std::map<ClientHandle, ClientIdentified> clients_;
  std::set<std::uint64_t> record_queues_;
  std::optional<Instant> first_poll_;
  Instant next_topic_refresh_;
  Instant last_news_;
  bool has_late_record_hook_ = false;
};

}  // namespace whylag::clients
