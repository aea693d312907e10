#pragma once

#include "analysis/consumers.h"
#include "analysis/partitions/inferred_fetches.h"
#include "analysis/tasks/handed_records.h"
#include "analysis/tasks/poll_follower.h"
#include "analysis/tasks/sleepers.h"
#include "analysis/tasks/task_table.h"
#include "analysis/waits/threads.h"

namespace whylag::analysis {

// What a thread of a child process may do on its parent's behalf.
inline bool is_threads_activity(const Event& event) {
  return holds<Wait, Transfer, CallsSummed, SocketReset, FileRead, CallDescribed, PeerNamed, LinkSeen>(event.what);
}

// One process. Its events are classified as they come, and told to its consumers at the end of each period.
class Process {
 public:
  Process(Pid pid, const Settings& settings, Instant first_seen)
      : context_{settings, first_seen}, shared_{.pid = pid, .first_seen = first_seen} {}
  Process(const Process&) = delete;

  void add(Event&& event);
  // What a child does counts as a thread of this process doing it.
  void add_from_child(const Event& event);
  // Every thread has been told of up to `now`. The reports have no verdicts.
  std::vector<ConsumerReport> end_period(Instant now, bool is_last);
  // One entry then stands for each run of records in flight that came together.
  void coarsen(Instant now);
  // What it knows of fetches or polls would soon be wrong, so a new Process is to take its place at the period's end.
  [[nodiscard]] bool has_lost_source() const { return has_lost_source_; }
  void introduce_to(Process& heir, Instant now) const;
  // Forgets the records in flight.
  void shed(Instant now);

  // Until its fetches, heartbeats and commits have come round, a new process's consumers cannot be found or told apart.
  [[nodiscard]] bool is_acquainted(Instant now) const;
  [[nodiscard]] bool has_exited() const { return shared_.exit.has_value(); }
  [[nodiscard]] std::size_t consumer_count() const { return consumers_.all.size(); }
  [[nodiscard]] std::vector<Wanted> wanted() const;
  // About how many records' worth of memory it holds.
  [[nodiscard]] std::size_t size() const;

 private:
  struct SlowCall {
    Instant answered;
    Tid thread{};
    Stack stack;
  };

  void classify(const Event& at, Told& told);
  void on_wait(const Event& at, const Wait& wait);
  void on_transfer(const Event& at, const Transfer& transfer);
  void on_link(const LinkSeen& link);
  void on_changed(const Event& at, const ConnectionChanged& changed);
  void on_reset(Instant time, std::uint64_t socket);
  [[nodiscard]] bool is_broker(const std::string& peer, Instant now) const;
  void on_hook(const Event& hook);
  void on_fact(const Event& at, const KafkaFact& fact);
  void on_task(Instant time, TaskSeen seen);
  void on_state(Instant time, const ClientState& state);
  void follow_polls(const Event& at);
  void on_inferred_hook(Event hook, bool is_late);
  void on_inferred_fact(Instant time, KafkaFact fact);
  void on_found(Instant time, const ProcessFound& found);
  void note_loss(Interval time);
  void lose_events(Instant time);
  void tell_consumers(Instant until, bool is_last);
  void complete(ConsumerReport& report) const;
  void add_stack(SlowWork& work) const;

  Context context_;
  Journal journal_;
  std::size_t journal_records_ = 0;
  Instant told_until_ = context_.first_seen;
  Errands errands_{context_.first_seen};
  Links links_{context_, errands_};
  Sleepers sleepers_{context_.first_seen};
  CallTracker calls_{context_, [this](Instant time, const Call& call) {
                       links_.on_call(time, call);
                       sleepers_.on_call(time, call);
                       context_.exchanges.on_call(time, call);
                       journal_.push_back({time, call});
                     }};
  Threads threads_{context_, calls_, errands_, journal_};
  Consumers consumers_{context_};
  TaskTable tasks_{context_, calls_, journal_};
  PollFollower polls_{context_, [this](Event hook, bool is_late) { on_inferred_hook(std::move(hook), is_late); }};
  InferredFetches fetches_{context_, [this](Instant time, KafkaFact fact) { on_inferred_fact(time, std::move(fact)); }};
  HandedRecords handed_{context_};
  std::map<Tid, AddressRange> sampled_queues_;
  std::deque<SlowCall> slow_calls_;
  std::map<std::string, LinkTotals> broker_links_;

  ProcessFound identity_;
  bool has_hooks_ = false;
  bool has_lost_source_ = false;
  ConsumerReport shared_;  // what each of its consumers' reports begins with
};

}  // namespace whylag::analysis
