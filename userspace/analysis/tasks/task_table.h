#pragma once

#include <deque>

#include "analysis/context.h"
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
    Instant fed_at = Instant::min();  // when its partition's records last came
    Instant polled_at = Instant::min();
    std::optional<Blocked> blocked;
    std::optional<Instant> call_sent;  // of the call that it is blocked in
  };

  TaskTable(Context& context, const CallTracker& calls, Journal& journal)
      : context_(context), calls_(calls), journal_(journal) {}

  void on_seen(Instant time, const TaskSeen& seen);
  void on_state(Instant time, const ClientState& state);
  void on_records(Instant time, const TopicPartition& partition);
  // What was read of the thread during this wait, if anything was.
  [[nodiscard]] const TaskSeen* seen_in(Tid thread, const Wait& wait) const;
  // Each of a thread's waits, once it has been classified.
  void on_wait(Tid thread, const Wait& wait, Reason reason);
  void on_thread_exited(Tid thread);
  // Those that stand still are taken to do so until then.
  void guess_until(Instant end) const;
  void forget_old(Instant now);

  // It has been seen to poll, or its client says that it does; or else nothing shows that another does in its place. A
  // function that polls may also wait for its program to end.
  [[nodiscard]] bool is_handler(const Task& task) const;
  [[nodiscard]] bool has_duties() const {
    return std::ranges::any_of(tasks_, [](const auto& entry) { return entry.second.has_duty; });
  }
  [[nodiscard]] const Task* on_lane(Tid lane) const;
  [[nodiscard]] const std::map<TaskId, Task>& all() const { return tasks_; }
  // The waits that have ended lately, in that order.
  [[nodiscard]] const std::deque<Blocked>& past() const { return past_; }

 private:
  Task* open(Instant time, TaskId id);
  void follow_light_task(Task& task, Instant time, const TaskSeen& seen);
  [[nodiscard]] Reason reason_of(Task& task, const TaskSeen& seen, Interval began) const;
  [[nodiscard]] ThreadSpan span_of(const Task& task, Instant end, bool is_still) const;
  void book(Task& task, Instant end, bool is_still);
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
};

}  // namespace whylag::analysis
