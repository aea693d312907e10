#pragma once

#include <future>
#include <map>
#include <memory>
#include <vector>

#include "probe/client_process.h"
#include "probe/programs.h"

namespace whylag::probe {

// The kernel's side of whylag: finds the consumers in scope, hooks them, and yields observations in time order.
class Probe {
 public:
  // When this returns, the consumers that were already running are being observed.
  static Result<std::unique_ptr<Probe>> start(
      const Options& options, const std::function<bool()>& is_cancelled = [] { return false; });

  [[nodiscard]] Clocks window_start() const { return start_; }

  // Waits for at most `timeout`, and returns the observations that nothing earlier can still overtake.
  std::vector<Observation> collect(Duration timeout);
  // All that is left, with the waits in progress.
  struct Rest {
    Instant end;
    std::vector<Observation> observations;
  };
  Rest finish();
  // What `finish` would give now. Collection goes on, and gives all of it again.
  Rest peek();

  [[nodiscard]] std::uint64_t lost_events() const { return programs_->lost_events(); }
  [[nodiscard]] std::vector<Pid> pids_in_scope() const { return programs_->pids_in_scope(); }

 private:
  Probe() = default;
  void on_event(Bytes raw);
  void refresh_clients();
  void watch_consumers();
  std::vector<Observation> take_until(Instant watermark);

  // Removing breakpoints is slow, and must not hold up collection.
  template <typename Hooks>
  void dispose_of(Hooks hooks);

  std::unique_ptr<Programs> programs_;
  std::map<Pid, ClientProcess> processes_;
  std::set<Pid> watched_;
  std::vector<std::future<void>> disposals_;
  std::vector<Observation> pending_;
  Clocks start_;
  Instant next_interim_snapshot_;
  bool needs_snapshot_ = false;
};

inline Instant now() { return std::chrono::steady_clock::now(); }

}  // namespace whylag::probe
