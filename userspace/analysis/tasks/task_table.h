#pragma once

#include <deque>

#include "analysis/context.h"
#include "analysis/tasks/links.h"
#include "analysis/waits/call_tracker.h"

namespace whylag::analysis {

// What one process's runtime has shown of its tasks: which take records, and where each has been blocked.
class TaskTable {
 public:
  // One wait of a task's, for as long as it is known to have lasted.
  struct Blocked {
    TaskId task{};
    Interval time;
    Reason reason;
    Stack stack;
    bool is_first_seen = false;  // it was already there when the task was first read
  };
  struct Task {
    [[nodiscard]] bool is_thread() const { return thread_of(last.task) != Tid{}; }

    TaskSeen last;
    Instant first_seen;
    Instant seen_at;
    Instant booked_until;
    // Its thread. A task that has none gets a number that no thread has, under which the journal has its time.
    Tid lane{};
    bool has_duty = false;
    bool is_named_by_client = false;
    bool is_partitions_handler = false;
    bool is_worker = false;  // it takes no records itself
    bool has_been_idle = false;
    std::uint64_t waits_in_work = 0;
    // The last of a thread's waits, if that timed out: a JVM waits for a monitor in slices, and some drivers for a
    // reply.
    std::optional<Interval> timed_out;
    std::uint64_t timed_out_on = 0;
    Instant fed_at = Instant::min();  // when its partition's records last came
    Instant polled_at = Instant::min();
    std::optional<Blocked> blocked;
    std::optional<Instant> call_sent;  // of the call that it is blocked in
  };

  TaskTable(Context& context, const CallTracker& calls, Journal& journal)
      : context_(context), calls_(calls), journal_(journal) {}

  void on_seen(Instant time, TaskSeen seen);
  void on_state(Instant time, const ClientState& state);
  void on_records(Instant time, const TopicPartition& partition);
  // What was read of the thread during this wait, or of another that waited for the same lock.
  [[nodiscard]] const TaskSeen* seen_in(Tid thread, const Wait& wait) const;
  // Each of a thread's waits, once it has been classified.
  void on_wait(Tid thread, const Wait& wait, Reason reason);
  void on_thread_exited(Tid thread);
  // Each is taken to stay where it was last read, until then.
  void guess_until(Instant end) const;
  // Threads that have hung in the middle of their work since before whylag came show what they are only by their code.
  void find_hung_workers(const std::function<bool(const Stack&)>& is_workers);
  void forget_old(Instant now);

  // It has been seen to poll, or its client says that it does; or else nothing shows that another does in its place. A
  // function that polls may also wait for its program to end.
  [[nodiscard]] bool is_handler(const Task& task) const;
  // They have been found in waits of their own, and so do more than hand records on.
  [[nodiscard]] bool do_takers_work() const;
  [[nodiscard]] bool has_workers() const { return has_workers_; }
  [[nodiscard]] bool has_duties() const {
    return std::ranges::any_of(tasks_, [](const auto& entry) { return entry.second.has_duty; });
  }
  // Whether the task that was seen to wait for the call handles records. Nothing if that is not known.
  [[nodiscard]] std::optional<bool> is_handlers(const Call& call) const;
  // By tasks that nothing has tied to the records, though they may be workers all the same.
  [[nodiscard]] bool is_awaited_only_by_strangers(Reason peer) const;
  // Several threads that are nobody's have hung at one line since before whylag came, in this.
  [[nodiscard]] std::optional<Reason> hung_strangers() const;
  // What most of the workers are blocked in.
  [[nodiscard]] std::optional<Reason> holding_up_workers() const;
  // The tasks that wait for one another's locks, from this one on. None unless they do.
  [[nodiscard]] std::vector<const Task*> deadlock_behind(const Task& task) const;
  [[nodiscard]] const Task* on_lane(Tid lane) const;
  [[nodiscard]] const std::map<TaskId, Task>& all() const { return tasks_; }
  // The waits that have ended lately, in that order.
  [[nodiscard]] const std::deque<Blocked>& past() const { return past_; }

 private:
  Task* open(Instant time, TaskId id);
  void end_answered_wait(Task& task, Instant time, TaskSeen& seen) const;
  void follow_light_task(Task& task, Instant time, const TaskSeen& seen);
  [[nodiscard]] Reason reason_of(Task& task, const TaskSeen& seen, Interval began);
  [[nodiscard]] const TaskSeen* read_in(Tid thread, const Wait& wait) const;
  [[nodiscard]] static Instant start_of(const Task& task, const Wait& wait);
  [[nodiscard]] ThreadSpan span_of(const Task& task, Instant end, bool is_still) const;
  void book(Task& task, Instant end, bool is_still);
  void note_blocked(Task& task, const Wait& wait, Instant start, Reason reason, const TaskSeen& seen);
  void note_rest(Task& task, const Wait& wait, Reason reason) const;
  void end_wait(Task& task);

  Context& context_;
  const CallTracker& calls_;
  Journal& journal_;
  std::map<TaskId, Task> tasks_;
  std::map<Tid, TaskId> light_lanes_;
  std::uint32_t lanes_given_ = 0;
  std::deque<Blocked> past_;
  std::map<TopicPartition, TaskId> handlers_;
  Instant fed_at_ = Instant::min();
  Instant polled_at_ = Instant::min();
  RecentShare own_work_;  // of the readings of tasks that take records, those that found one in a wait of its own
  bool does_taker_await_task_ = false;
  bool has_workers_ = false;
  bool has_taker_called_ = false;
  std::map<std::uint64_t, Instant> locks_;  // by futex: when a task was last read waiting at it
  std::map<CallId, bool> awaited_by_handler_;
  std::map<Reason, bool> awaited_peers_;             // whether a handler was among those that waited
  std::map<std::uint64_t, bool> found_for_handler_;  // by socket, of the calls from before whylag came
};

}  // namespace whylag::analysis
