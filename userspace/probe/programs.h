#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "probe/host.h"
#include "probe/scope.h"
#include "probe/uprobes.h"
#include "whylag/kernel_events.h"

struct ring_buffer;
struct whylag_bpf;

namespace whylag::probe {

struct Options {
  Scope scope;
  bool uprobes = true;
  bool payload = true;
  bool tls = false;
  bool jvm_attach = false;
  Duration slow_call = std::chrono::milliseconds{100};
};

enum class Hooked : std::uint8_t { librdkafka_entry, librdkafka_return, tls_entry, tls_return, go };

// The BPF programs, loaded and attached. Nothing of them stays in the kernel once this is destroyed.
class Programs {
 public:
  using EventSink = std::function<void(Bytes)>;

  static Result<std::unique_ptr<Programs>> load(const Options& options, EventSink sink);
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;
  ~Programs();

  // Puts the descendants of the scope's PIDs in scope, and announces the clients that are running.
  void survey();
  // From here on consumers are watched, and so are the first of the processes that the scope names.
  void open_window();
  void watch(std::uint32_t kernel_pid, Pid pid);
  void snapshot(wl_snapshot kind);
  // Passes the rings' events to the sink, after waiting for at most `timeout`.
  void drain(Duration timeout);

  // An error says why the process may not have uprobes, with the remedy.
  [[nodiscard]] Result<> allows_hooks(Pid pid, bool with_return_probes) const;
  [[nodiscard]] bpf_program* program(Hooked where) const;
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::vector<Pid> pids_in_scope() const;
  [[nodiscard]] std::uint64_t lost_events() const;

 private:
  explicit Programs(EventSink sink);
  Result<> configure(const Options& options, const KernelFeatures& features);
  Result<> attach(const Scope& scope);
  void start_sampling();

  Options options_;
  EventSink sink_;
  std::unique_ptr<whylag_bpf, void (*)(whylag_bpf*)> skeleton_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> rings_;
  std::vector<Descriptor> cpu_clocks_;
};

}  // namespace whylag::probe
