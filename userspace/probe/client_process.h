#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "probe/client_memory.h"
#include "probe/librdkafka_hooks.h"
#include "whylag/kernel_events.h"

namespace whylag::probe {

// A process that has a Kafka client: its hooks, and what its clients are.
class ClientProcess {
 public:
  using Observations = std::vector<Observation>;

  ClientProcess(const Programs& programs, const wl_process& event);

  // The kernel has found a new client, or a consumer's traffic.
  void on_found(const wl_process& event, Observations& out);
  void on_mark(const wl_mark& mark, Observations& out);
  void on_record(const wl_record& record, Observations& out);
  // Looks for the clients of new main threads, and for new topics.
  void refresh(Instant now, Observations& out);

  [[nodiscard]] std::uint32_t kernel_pid() const { return kernel_pid_; }
  [[nodiscard]] bool has_group() const { return has_group_; }
  [[nodiscard]] bool is_hooked() const { return is_hooked_; }
  // Once, when it has done its job.
  std::optional<Breakpoints> release_spent_hook(Instant now);

 private:
  void identify(Instant time, ClientHandle client, Observations& out);
  [[nodiscard]] bool is_record_queue(const wl_call& call) const;

  Pid pid_;
  std::uint32_t kernel_pid_;
  LibrdkafkaHooks hooks_;
  ClientMemory memory_;
  std::map<Tid, int> unresolved_main_threads_;  // with the attempts left
  std::map<ClientHandle, ClientIdentified> clients_;
  std::set<std::uint64_t> record_queues_;
  std::optional<Instant> first_poll_;
  Instant next_topic_refresh_;
  bool has_late_record_hook_ = false;
  bool uses_librdkafka_ = false;
  bool is_hooked_ = false;
  bool has_group_ = false;
};

}  // namespace whylag::probe
