#pragma once

#include <set>

#include "probe/follower.h"
#include "runtimes/tasks.h"

namespace whylag::clients {

// Hooks that cost too much are tried again only after this, since each withdrawal loses a few seconds of evidence.
inline constexpr Duration kAfterWithdrawal = std::chrono::minutes{5};

using probe::Breakpoints;
using probe::Events;

// Longer than any client's default wait for a fetch.
inline constexpr Duration kLongestSilence = std::chrono::seconds{15};

// Refreshes come up to 100 ms apart, and a client's state is to be told every second.
inline constexpr Duration kBetweenRetellings = std::chrono::milliseconds{800};
// No race with the client, and no change of assignment, outlasts so many readings.
inline constexpr int kMostFailedReadings = 30;

// Of a client that has been closed since it was last told of.
inline ClientState having_left(const ClientState& last) {
  return {last.client, last.group, last.client_id, ClientState::Membership::left};
}

// What the kinds of client in one process share.
struct Subject {
  const probe::Programs& programs;
  Pid pid{};
  std::uint32_t kernel_pid = 0;
  Instant found_at;
  ProcessFound found = {};
  bool speaks_kafka = false;
  bool is_watched = false;
  bool shows_consumer = false;
  std::unique_ptr<runtimes::TaskReader> tasks = {};  // null until its runtime can be read

  void tell(Instant time, Events& out) const { out.push_back({.time = time, .pid = pid, .what = found}); }
  // Its memory has shown one.
  void note_consumer(Instant time, Events& out) {
    shows_consumer = true;
    if (!std::exchange(found.may_consume, true)) tell(time, out);
  }
};

// Why the kernel thinks that the process may have a client.
struct Sign {
  wl_event_type type = WL_EVENT_PROCESS_NAMED;
  Instant time;
  Tid thread{};
  bool is_of_new_program = false;  // it is the first, or the first since an exec
};

// Of a task to which those that take the records hand them.
enum class Employment : std::uint8_t {
  none,
  idle,
  busy,
  with_record  // one is on its stack. A virtual thread that has one was started for it
};

// One kind of client library in one process, which may or may not have it.
class Client {
 public:
  virtual ~Client() = default;

  // Every kind detects before any hooks. Both say what they find in the subject.
  virtual void detect(const Sign& /*sign*/) {}
  virtual void hook(const Sign& sign) = 0;
  virtual void on_event(Bytes /*raw*/, Events& /*out*/) {}
  // Reads the client's state, and goes on with what takes time.
  virtual void refresh(Instant /*now*/, Events& /*out*/) {}
  // Of a task that the subject's reader has just read.
  virtual Duty duty_of(const runtimes::Task& /*task*/) { return Duty::unknown; }

  // The subject's reader has just listed the tasks, of which these poll or handle records.
  virtual void on_listed(const std::set<TaskId>& /*takers*/) {}
  [[nodiscard]] virtual bool knows_workers() const { return false; }
  // Of a task that the subject's reader has just read, and that has no duty.
  virtual Employment employment_of(const runtimes::Task& /*task*/) { return Employment::none; }

  [[nodiscard]] virtual bool is_attaching() const { return false; }
  // It has put something into the process that may yet show a consumer.
  [[nodiscard]] virtual bool awaits_evidence() const { return false; }

  // Those that have done their job, or have shown nothing.
  virtual Breakpoints release_spent_hooks(Instant /*now*/) { return {}; }
  // Those that cost time on every record, and the way to put them back.
  virtual Breakpoints release_record_hooks() { return {}; }
  virtual Result<> restore_record_hooks() { return {}; }
  virtual Breakpoints release_all_hooks() { return release_record_hooks(); }
};

}  // namespace whylag::clients
