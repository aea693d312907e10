#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ledger/consumers.h"
#include "ledger/thread.h"
#include "ledger/unhooked.h"

namespace whylag::ledger {

enum class View : std::uint8_t { marks, wire };

// Routes one process's observations to its threads and consumers.
class Process {
 public:
  Process(Pid pid, const Settings& settings, Instant first_seen, View view);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // The view of marks takes what it keeps out of the observation, and so comes second.
  void add(Observation& observation);
  // Comes before a report.
  void close(Instant end, bool is_last);
  void restart(Instant now);
  // Without their verdicts.
  [[nodiscard]] std::vector<ConsumerReport> report(Instant now) const;

  [[nodiscard]] std::vector<Wanted> wanted() const;
  [[nodiscard]] bool has_exited() const { return exit_.has_value(); }
  [[nodiscard]] Runtime runtime() const { return identity_.runtime; }
  [[nodiscard]] const PartitionLogs& logs() const { return surroundings_.logs; }
  // Goroutines move between threads, so their marks only sharpen the wire's view.
  [[nodiscard]] bool follows_threads() const { return !unhooked_ && has_marks() && runtime() != Runtime::go; }
  // The name of a topic that is fetched by its ID, if the record was fetched under just one.
  std::optional<TopicNamed> topic_shown_by(const RecordTaken& taken);
  [[nodiscard]] std::size_t consumer_count() const { return consumers_.all().size(); }
  [[nodiscard]] bool has_nameless_consumer() const;
  // About how many records' worth of memory it holds.
  [[nodiscard]] std::size_t size() const;

 private:
  struct Followed {
    Followed(Tid tid, Instant first_seen, Reasons& reasons, const Pauses& pauses)
        : thread(tid, first_seen, reasons, pauses) {}
    Thread thread;
    Role role = Role::application;
  };
  struct Polls {
    Tid last_thread{};
    int thread_changes = 0;
    bool is_closed = false;
  };

  void on(const Observation& at, const Wait& wait);
  void on(const Observation& at, const Transfer& transfer);
  void on(const Observation& at, const SocketReset& closed);
  void on(const Observation& at, const FileRead& read);
  void on(const Observation& at, const PollEntered& poll);
  void on(const Observation& at, const PollReturned& poll);
  void on(const Observation& at, RecordTaken& taken);
  void on(const Observation& at, const LoopEnded& ended);
  void on(const Observation& at, const MarksSuspended& suspended);
  void on(const Observation& at, const Glimpsed& glimpsed);
  void on(const Observation& at, const AssignmentSet& assignment);
  void on(const Observation& at, const ClientClosed& closed);
  void on(const Observation& at, const ThreadExited& exited);
  void on(const Observation& at, const ProcessFound& found);
  void on(const Observation& at, const ClientIdentified& client);
  void on(const Observation& at, const ProcessExited& exited);
  void on(const Observation& at, KafkaFact& fact);
  void on(const Observation& at, const LookedUp& found);
  void on(const Observation& /*at*/, const Chunk& /*chunk*/) {}
  void on(const Observation& /*at*/, const SnapshotEnded& /*ended*/) {}
  void on(const Observation& /*at*/, const RingFull& /*full*/) {}
  void on(const Observation& /*at*/, const CallStack& /*call*/) {}
  void on(const Observation& at, const CpuSample& sample);

  void add_group_fact(Instant time, Consumer& consumer, const KafkaFact& fact);
  void add_commit(Instant time, Consumer& consumer, const Committed& committed, const std::string& client_id);
  void learn_name(const TopicNamed& topic);
  void name_assigned_topic(const Fetching& fetching);
  Thread* thread_of(const Observation& at);
  Thread* marking_thread(const Observation& at);
  [[nodiscard]] bool has_marks() const { return is_found_ && identity_.why_unhooked.empty(); }
  [[nodiscard]] bool is_blind() const { return transport_ == Transport::tls && !is_wire_read_; }
  [[nodiscard]] const Thread* find_thread(std::optional<Tid> tid) const;
  [[nodiscard]] std::vector<const Work*> work_in_hand(const Consumer& consumer) const;
  [[nodiscard]] std::optional<Causes> work_done_elsewhere(const Consumer& consumer, Instant now) const;
  [[nodiscard]] std::vector<TopicPartition> partitions_of_no_consumer() const;
  void report_unseen_handler(ConsumerReport& report) const;
  void report_coverage(ConsumerReport& report, const Consumer& consumer, Instant now) const;

  Pid pid_;
  Surroundings surroundings_;
  Consumers consumers_{surroundings_};
  std::optional<Unhooked> unhooked_;  // in the wire's view
  Pauses pauses_;
  // Kept for a while: a thread that another has woken may run only after that one has exited.
  std::deque<std::map<Tid, Followed>::node_type> exited_threads_;
  std::set<Tid> threads_with_no_client_;
  bool is_found_ = false;
  bool is_wire_read_ = false;
  std::map<Tid, Followed> threads_;
  std::map<ClientHandle, Polls> polls_;
  std::set<const Consumer*> polled_by_changing_threads_;
  Tally former_workers_;
  ProcessFound identity_;
  std::string software_;
  std::string fetching_client_id_;  // a consumer with no group shows its client ID only in fetches
  Duration throttled_{};
  std::optional<Transport> transport_;
  std::set<std::pair<int, int>> undecoded_apis_;
  std::optional<ProcessExited> exit_;
  Instant exited_at_;
  Instant next_rates_start_ = surroundings_.first_seen;
};

}  // namespace whylag::ledger
