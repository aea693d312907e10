#pragma once

#include <functional>
#include <memory>

#include "probe/loading.h"
#include "probe/uprobes.h"
#include "whylag/kernel_events.h"

struct ring_buffer;

namespace whylag::probe {

enum class Hooked : std::uint8_t { librdkafka_entry, librdkafka_return, tls_entry, tls_return, go, agent };

// The BPF programs, loaded and attached. Nothing of them stays in the kernel once this is destroyed.
class Programs {
 public:
  using EventSink = std::function<void(Bytes)>;

  static Result<std::unique_ptr<Programs>> load(const Options& options, EventSink sink);
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;
  ~Programs();

  // Tells the governor what a breakpoint costs on this host. Returns those that it was measured with.
  [[nodiscard]] Breakpoints price_hits() const;
  // Puts the descendants of the scope's PIDs in scope, and announces the clients that are running.
  void survey() const;
  // Returns whether any is new.
  bool set_pods(const std::set<Cgroup>& pods);
  // Returns whether it is another than before.
  [[nodiscard]] bool set_cgroup(Cgroup cgroup) const;
  // From here on consumers are watched, and so are the first of the processes that the scope names.
  void open_window() const;
  // The programs that every context switch, fault and file read on the host would run, and the JVM agent's at every
  // system call. Each returns false if the kernel refuses.
  [[nodiscard]] bool arm_for_threads(bool is_wanted) const;
  [[nodiscard]] bool arm_for_agents(bool is_wanted) const;
  [[nodiscard]] bool is_tls_suspended(std::uint32_t kernel_pid) const;
  void resume_tls(std::uint32_t kernel_pid) const;
  void watch(std::uint32_t kernel_pid) const;
  void unwatch(std::uint32_t kernel_pid) const;
  // Its children are watched as they start, and those that it has already from the next snapshot.
  void adopt_children_of(std::uint32_t kernel_pid, Pid consumer) const;
  void adopt_no_children_of(std::uint32_t kernel_pid) const;
  // Puts a broker or a proxy out of scope until it exits.
  void exclude(std::uint32_t kernel_pid) const;
  void resume_hooks(std::uint32_t kernel_pid) const;
  [[nodiscard]] bool are_hooks_suspended(std::uint32_t kernel_pid) const;
  void set_queue_head(std::uint32_t kernel_pid, ClientHandle client, std::uint64_t head) const;
  // While a process has a guide, its stacks come with their links.
  void set_stack_guide(std::uint32_t kernel_pid, const wl_stack_guide& guide) const;
  void remove_stack_guide(std::uint32_t kernel_pid) const;
  void snapshot(wl_snapshot kind) const;
  // The sockets that were not worth a look get another.
  void reconsider_sockets() const;

  // Ends early for news of a process, and for a ring that starts to fill. Other events wake no one.
  void wait(Duration timeout) const;
  // Passes the rings' events to the sink. If there are too many to take at once, returns the time of the first left.
  std::optional<Instant> drain();

  // When the timing ring had no room, if it has had none since this was last asked.
  [[nodiscard]] std::optional<Interval> take_overflow() const;

  // An error says why there may not be these hooks, with the remedy.
  [[nodiscard]] Result<> allows_hooks(Hooked where) const;
  [[nodiscard]] bpf_program* program(Hooked where) const;
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::vector<Feature>& features() const { return loaded_.features; }
  [[nodiscard]] std::vector<Pid> pids_in_scope() const;
  [[nodiscard]] bool has_pids_in_scope() const;
  [[nodiscard]] std::uint64_t lost_events() const;
  // Of the maps and rings.
  [[nodiscard]] std::uint64_t kernel_memory() const { return kernel_memory_; }

 private:
  using Ring = std::unique_ptr<ring_buffer, void (*)(ring_buffer*)>;

  Programs(Options options, Loaded loaded, EventSink sink);
  void start_sampling();

  Options options_;
  Loaded loaded_;
  EventSink sink_;
  std::vector<Ring> rings_;
  Descriptor wake_ups_;
  std::size_t drained_bytes_ = 0;
  Instant drained_until_;
  std::vector<Descriptor> cpu_clocks_;
  std::set<Cgroup> pods_;
  std::uint64_t kernel_memory_ = 0;
};

}  // namespace whylag::probe
