#pragma once

#include <map>
#include <optional>
#include <vector>

#include "probe/jvm_agent.h"
#include "probe/librdkafka_clients.h"
#include "probe/symbols.h"
#include "probe/tls_hooks.h"

namespace whylag::probe {

// A process that has, or may have, a Kafka client: what it is, and all that whylag has put into it.
class ClientProcess {
 public:
  using Observations = std::vector<Observation>;

  ClientProcess(const Programs& programs, SymbolFiles& symbol_files, const wl_process& event);

  // The kernel has found a sign of a client.
  void on_found(const wl_process& event, Observations& out);
  void on_agent_ready(const wl_header& event, Observations& out);
  // A poll's mark names its group.
  void on_agent_mark(const wl_record& record, Observations& out);
  void refresh(Instant now, Observations& out);
  void on_stack(const wl_stack& event, Observations& out);
  LibrdkafkaClients& librdkafka() { return librdkafka_; }

  [[nodiscard]] std::uint32_t kernel_pid() const { return kernel_pid_; }
  // The kernel watches a process that polls or fetches. One that is stuck, or encrypted, may be seen to do neither.
  [[nodiscard]] bool should_be_watched() const { return librdkafka_.has_group() || shows_consumer_; }
  [[nodiscard]] bool is_attaching() const { return is_attaching_; }
  // Its PID has not been given to another.
  [[nodiscard]] bool is_running() const;
  void on_event(const wl_header& event);
  // It is watched only because the scope names it, and has shown nothing of Kafka for all that this has cost.
  [[nodiscard]] bool is_bystander(Instant now) const;
  void forget_symbols() { symbols_ = Symbols{pid_, *symbol_files_}; }

  // Those that have done their job, have shown nothing, or cost too much.
  Breakpoints release_spent_hooks(Instant now);
  Breakpoints release_all_hooks();

 private:
  void examine_executable();
  void hook_tls();
  void attach_agent(Instant now);
  void resume_marks();
  void tell(Instant time, Observations& out) const;

  const Programs* programs_;
  SymbolFiles* symbol_files_;
  Pid pid_;
  std::uint32_t kernel_pid_;
  Descriptor handle_;
  Instant found_at_;
  ProcessFound found_;
  LibrdkafkaClients librdkafka_;
  std::optional<GoProgram> go_;
  Breakpoints go_hooks_;
  Symbols symbols_{pid_, *symbol_files_};
  std::optional<TlsHooks> tls_hooks_;
  std::optional<JvmAgent> agent_;
  std::map<ClientHandle, std::string> agent_groups_;
  Instant tls_hooked_at_;
  std::optional<Instant> resume_marks_at_;
  std::uint64_t events_ = 0;
  bool is_examined_ = false;
  bool speaks_kafka_ = false;
  bool is_watched_ = false;
  bool shows_consumer_ = false;
  bool is_attaching_ = false;
};

}  // namespace whylag::probe
