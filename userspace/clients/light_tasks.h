#pragma once

#include <functional>
#include <unordered_map>

#include "clients/client.h"

namespace whylag::clients {

// The goroutines, coroutines and virtual threads that take no records themselves. The kernel sees nothing of their
// waits, so one that stands still in the application's code is told of: a worker, whose wait may be a record's, and any
// other that waits for a peer, whose call then is not.
class LightTasks {
 public:
  struct Reading {
    TaskSeen seen;
    std::uint64_t wait_id = 0;
    Employment employment = Employment::none;
  };
  // Gives nothing for a task that has ended, or that is now followed for its duty.
  using Read = std::function<std::optional<Reading>(TaskId)>;
  using Tell = std::function<void(TaskSeen)>;

  void look_over(const std::vector<runtimes::ListedTask>& listed, Instant now, const Read& read, const Tell& tell);

 private:
  struct Known {
    std::uint64_t runs = 0;
    Instant still_since;
    Instant next_reading;
    Instant told_at;
    std::unique_ptr<Reading> last;  // while it stands in the application's code
    bool is_listed = true;
    std::uint64_t idle_at = 0;
  };
  // Tasks that have only ever been found in a library's code are read ever more rarely.
  struct Origin {
    unsigned fruitless_readings = 0;
    Instant next_reading;
  };

  void examine(const runtimes::ListedTask& task, Known& known, Instant now, const Read& read, const Tell& tell);
  void end_wait(TaskId task, Known& known, Instant now, const Tell& tell) const;

  std::unordered_map<TaskId, Known> known_;
  std::unordered_map<std::uint64_t, Origin> origins_;
  Instant looked_at_;
};

}  // namespace whylag::clients
