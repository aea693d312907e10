#pragma once

#include <functional>
#include <future>
#include <map>
#include <set>

#include "probe/children.h"
#include "probe/follower.h"

namespace whylag::probe {

// The kernel's side of whylag: finds the consumers in scope, gives each a follower, and yields events in time order.
class Probe {
 public:
  // When this returns, the consumers that were already running are being observed.
  static Result<std::unique_ptr<Probe>> start(
      const Options& options, Follow follow, const std::function<bool()>& is_cancelled = [] { return false; });
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  [[nodiscard]] Clocks window_start() const { return start_; }

  // Waits for at most `timeout`, and takes in what the kernel has.
  void read(Duration timeout);
  // Takes in all that is left, with the waits in progress. Returns the window's end.
  Instant finish();
  // An event from elsewhere, to be delivered in its turn.
  void add(Event event) { pending_.push_back(std::move(event)); }
  // The events that nothing earlier can still overtake.
  void deliver(const std::function<void(Event&&)>& sink);

  void set_pods(const std::set<Cgroup>& pods) {
    if (programs_->set_pods(pods)) programs_->survey();
  }
  void set_cgroup(Cgroup cgroup) {
    if (programs_->set_cgroup(cgroup)) programs_->survey();
  }
  // Drops what the followers can read again. False if that was done only lately.
  bool shed();

  [[nodiscard]] std::uint64_t lost_events() const { return programs_->lost_events() + refusals_; }
  [[nodiscard]] std::vector<Pid> pids_in_scope() const { return programs_->pids_in_scope(); }
  [[nodiscard]] bool has_pids_in_scope() const { return programs_->has_pids_in_scope(); }
  [[nodiscard]] const std::vector<Feature>& features() const { return programs_->features(); }
  [[nodiscard]] std::uint64_t kernel_memory() const { return programs_->kernel_memory(); }

 private:
  struct Process {
    std::uint32_t kernel_pid = 0;
    Descriptor handle;
    std::unique_ptr<Follower> follower;

    // Its PID has not been given to another.
    [[nodiscard]] bool is_running() const;
  };
  using Processes = std::map<Pid, Process>;

  explicit Probe(Follow follow) : follow_(std::move(follow)) {}
  void on_event(Bytes raw);
  bool is_of_kafka_server(const wl_header& event);
  void exclude(const wl_process& event);
  void on_sign(const wl_process& sign);
  void arm(bool has_processes);
  void refresh_followers();
  void watch_consumers();
  void take_snapshot();
  void recover_from_loss();
  void tell_of_overflow();
  Processes::iterator forget(Processes::iterator process);
  Processes::iterator give_up(Processes::iterator process, Instant time);
  // Removing breakpoints is slow, and must not hold up collection.
  void dispose_of(Breakpoints hooks);

  std::unique_ptr<Programs> programs_;
  Follow follow_;
  Processes processes_;
  std::set<Pid> watched_;
  Children children_;
  std::map<Pid, Descriptor> kafka_servers_;
  std::vector<std::future<void>> disposals_;
  std::vector<Event> pending_;
  Instant watermark_;
  Clocks start_;
  Instant next_interim_snapshot_;
  Instant next_shedding_;
  Instant last_needed_;
  std::uint64_t refusals_ = 0;
  std::uint64_t losses_recovered_from_ = 0;
  bool needs_snapshot_ = false;
  bool is_behind_ = false;
};

inline Instant now() { return std::chrono::steady_clock::now(); }

}  // namespace whylag::probe
