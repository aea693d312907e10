#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "probe/client_memory.h"
#include "probe/librdkafka_hooks.h"
#include "whylag/kernel_events.h"

namespace whylag::probe {

// One process's librdkafka clients: their hooks, and what they are.
class LibrdkafkaClients {
 public:
  using Observations = std::vector<Observation>;

  LibrdkafkaClients(const Programs& programs, Pid pid, std::uint32_t kernel_pid)
      : programs_(&programs), pid_(pid), kernel_pid_(kernel_pid), hooks_(programs, pid) {}

  // An error says why the process has no hooks, with the remedy.
  Result<> on_started(Tid main_thread);
  void on_mark(const wl_mark& mark, Observations& out);
  void on_record(const wl_record& record, Observations& out);
  // Looks for the clients of new main threads, and for new topics.
  void refresh(Instant now, Observations& out);

  [[nodiscard]] bool has_group() const { return has_group_; }
  LibrdkafkaHooks& hooks() { return hooks_; }

  // Once, when it has done its job.
  Breakpoints release_spent_hook(Instant now);

 private:
  void identify(Instant time, ClientHandle client, Observations& out);
  [[nodiscard]] bool is_record_queue(const wl_call& call) const;

  const Programs* programs_;
  Pid pid_;
  std::uint32_t kernel_pid_;
  LibrdkafkaHooks hooks_;
  ClientMemory memory_;
  std::map<Tid, int> unresolved_main_threads_;  // with the attempts left
  std::map<ClientHandle, ClientIdentified> clients_;
  std::set<std::uint64_t> record_queues_;
  std::optional<Instant> first_poll_;
  Instant next_topic_refresh_;
  Instant last_news_;
  bool has_late_record_hook_ = false;
  bool has_group_ = false;
};

}  // namespace whylag::probe
