#pragma once

#include <functional>
#include <future>
#include <map>
#include <set>

#include "probe/client_process.h"
#include "probe/programs.h"
#include "whylag/observations.h"

namespace whylag::probe {

// The kernel's side of whylag: finds the consumers in scope, hooks them, and yields observations in time order.
class Probe {
 public:
  // When this returns, the consumers that were already running are being observed.
  static Result<std::unique_ptr<Probe>> start(
      const Options& options, const std::function<bool()>& is_cancelled = [] { return false; });
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  [[nodiscard]] Clocks window_start() const { return start_; }

  // Waits for at most `timeout`, and takes in what the kernel has.
  void read(Duration timeout);
  // Takes in all that is left, with the waits in progress. Returns the window's end.
  Instant finish();
  // The observations that nothing earlier can still overtake.
  void deliver(const std::function<void(Observation&&)>& sink);

  void set_pods(const std::set<Cgroup>& pods) {
    if (programs_->set_pods(pods)) programs_->survey();
  }
  // Drops the symbol tables, which are read again as they are needed. False if that was done only lately.
  bool shed();

  [[nodiscard]] std::uint64_t lost_events() const { return programs_->lost_events(); }
  [[nodiscard]] std::vector<Pid> pids_in_scope() const { return programs_->pids_in_scope(); }
  [[nodiscard]] const std::vector<Feature>& features() const { return programs_->features(); }
  [[nodiscard]] std::uint64_t kernel_memory() const { return programs_->kernel_memory(); }

 private:
  using Processes = std::map<Pid, ClientProcess>;

  Probe() = default;
  void on_event(Bytes raw);
  void on_found(const wl_process& event);
  void refresh_clients();
  void watch_consumers();
  void take_snapshot();
  void recover_from_loss();
  void tell_of_overflow();
  Processes::iterator forget(Processes::iterator process);
  Processes::iterator give_up(Processes::iterator process, Instant time);
  // Removing breakpoints is slow, and must not hold up collection.
  void dispose_of(Breakpoints hooks);

  std::unique_ptr<Programs> programs_;
  SymbolFiles symbol_files_;
  Processes processes_;
  std::set<Pid> watched_;
  std::vector<std::future<void>> disposals_;
  std::vector<Observation> pending_;
  Instant watermark_;
  Clocks start_;
  Instant next_interim_snapshot_;
  Instant next_shedding_;
  std::uint64_t losses_recovered_from_ = 0;
  bool needs_snapshot_ = false;
  bool is_behind_ = false;
};

inline Instant now() { return std::chrono::steady_clock::now(); }

}  // namespace whylag::probe
