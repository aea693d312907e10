// The report: what the analysis found, and what the diagnosis makes of it. docs/report.md describes each field.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "whylag/basics.h"
#include "whylag/events.h"
#include "whylag/latencies.h"
#include "whylag/names.h"
#include "whylag/peers.h"
#include "whylag/result.h"

namespace whylag {

struct Thresholds {
  Duration budget = std::chrono::milliseconds{500};
  std::map<std::string, Duration> topic_budgets;
  Duration slow = std::chrono::milliseconds{100};
  Duration stuck_after = std::chrono::seconds{10};

  [[nodiscard]] Duration budget_of(const std::string& topic) const {
    const auto found = topic_budgets.find(topic);
    return found == topic_budgets.end() ? budget : found->second;
  }
  // Work that may be for any of these partitions is in doubt once it has taken this long.
  template <typename Range, typename PartitionOf>
  [[nodiscard]] Duration smallest_budget(const Range& range, PartitionOf partition_of) const {
    if (topic_budgets.empty() || range.empty()) return budget;
    Duration smallest = Duration::max();
    for (const auto& each : range) smallest = std::min(smallest, budget_of(std::invoke(partition_of, each).topic));
    return smallest;
  }
  [[nodiscard]] Duration largest_budget() const {
    Duration largest = budget;
    for (const auto& [topic, own] : topic_budgets) largest = std::max(largest, own);
    return largest;
  }
  // How long work may wait with no progress before it is stuck. With no topic, the longest that any may.
  [[nodiscard]] Duration too_long(const std::optional<TopicPartition>& partition = std::nullopt) const {
    return std::max(stuck_after, partition ? budget_of(partition->topic) : largest_budget());
  }
};

// Targets of Cause::unknown.
inline constexpr std::string_view kBeforeWindow = "before_window";
inline constexpr std::string_view kLostEvents = "lost_events";
inline constexpr std::string_view kHandedOff = "handed_off";

// The kind of a peer that connected to the consumer, and whose port therefore means nothing.
inline constexpr std::string_view kInbound = "inbound";
// The kind of a call that the process's own producer makes.
inline constexpr std::string_view kProduce = "produce";
// The kind of a call to a broker that saves the consumer's offsets.
inline constexpr std::string_view kCommit = "commit";

struct CauseTime {
  Cause cause = Cause::unknown;
  std::string target;  // empty for none, as is `kind`
  std::string kind;
  Duration time{};
  std::optional<std::uint64_t> count;
  std::shared_ptr<const CallLabel> label = {};

  [[nodiscard]] std::string name() const { return label ? label->name : ""; }
  [[nodiscard]] std::string operation() const { return label ? label->operation : ""; }
};

// Largest first.
using Causes = std::vector<CauseTime>;

template <typename Predicate>
Duration total_of(const Causes& causes, Predicate counts) {
  Duration total{};
  for (const CauseTime& entry : causes) total += counts(entry) ? entry.time : Duration::zero();
  return total;
}

inline Duration total_of(const Causes& causes) {
  return total_of(causes, [](const CauseTime&) { return true; });
}

inline Duration total_of(const Causes& causes, Cause cause) {
  return total_of(causes, [cause](const CauseTime& entry) { return entry.cause == cause; });
}

// A stretch of one handler's time.
struct Step {
  Instant start;
  CauseTime what;
};
struct Track {
  Tid handler{};
  std::vector<Step> steps;
};

// How many records finished in each column of time, with a latency below 2^row ms.
struct Heatmap {
  Instant origin;
  Duration column_width = std::chrono::milliseconds{250};
  std::map<std::pair<std::int64_t, int>, std::uint64_t> counts;
};

struct SampledStack {
  Cause cause = Cause::cpu;
  Stack stack;
  std::uint64_t samples = 0;  // off the CPU, as many as would have fallen in its time

  [[nodiscard]] bool is_on_cpu() const { return cause == Cause::cpu || cause == Cause::parse || cause == Cause::gc; }
};
struct SampledFunction {
  Cause cause = Cause::cpu;
  std::string name;
  std::uint64_t samples = 0;
  double share = 0;  // of all the consumer's samples

  [[nodiscard]] bool is_named() const { return name != Stack::kNoSymbol; }
};

struct Latency {
  Estimate p50;
  Estimate p95;
  Estimate p99;
  Duration max{};
  // The stages and causes are means per record.
  std::optional<Duration> unfetched;
  std::optional<Duration> queued;
  Duration processing{};
  Causes causes;
  Heatmap heatmap;
};

struct PartitionLag {
  TopicPartition partition;
  std::optional<Offset> position;
  std::optional<Offset> committed;
  std::optional<Offset> end;
  std::optional<Duration> end_age;
  std::optional<std::int64_t> records;
  std::optional<Duration> age;
  std::optional<double> produced_per_second;
  PartitionState state = PartitionState::unseen;
  std::string error;  // Kafka's name for it
  // Bounds on how long the oldest unfinished record has waited. They hold where `age` is not known, too.
  Duration least_age{};
  std::optional<Duration> most_age;
  Duration unseen_for{};  // since a fetch of it was last answered, or since whylag came
  std::optional<std::int32_t> partitions_of_topic;
  bool is_unowned = false;  // it is listed because the broker says that no member has it
};

struct OffsetRange {
  TopicPartition partition;
  Offset first = 0;
  Offset last = 0;

  void include(Offset begin, Offset end) {
    first = std::min(first, begin);
    last = std::max(last, end - 1);
  }
};

struct SlowWork {
  Precision precision = Precision::record;
  std::uint64_t records = 0;
  std::vector<OffsetRange> ranges;
  std::vector<TraceId> trace_ids;
  Instant start;
  Duration time{};
  bool in_progress = false;
  bool began_before_window = false;
  std::uint64_t delayed_records = 0;
  Causes causes;
  Tid handler{};
  std::optional<Duration> waited;  // by its oldest record, before the work began
  std::vector<Step> steps;         // empty at range precision
  std::optional<Stack> stack;
  std::vector<SpanId> span_ids = {};  // one for each trace ID
  bool was_reported = false;          // in an earlier period, so that this only adds to `delayed_records`
  TaskId task{};                      // that did it, if that is known
};

// A task that takes or handles records.
struct TaskReport {
  TaskId task{};
  std::string name;
  std::vector<TopicPartition> partitions;
  std::optional<Duration> last_poll;  // how long ago, at least
  Causes causes;
  std::optional<Code> code;  // where it is held up now
};

// Of all of a consumer's partitions, at the end of a period.
struct LagSample {
  Instant time;
  std::int64_t records = 0;
};

struct Rebalance {
  Instant start;
  Duration time{};
  Duration paused{};
  bool in_progress = false;
  std::optional<RebalanceProtocol> protocol;
  Trigger trigger = Trigger::unknown;
  bool is_trigger_stated = false;
  std::string reason;  // as the client states it
  Causes causes = {};  // of the handlers' time during it
};

struct Note {
  std::string code;
  std::string message;
};

struct Rates {
  double in = 0;  // offsets a second
  double out = 0;
  Duration measured_over{};
};

// Work that has made no progress, and for how long.
struct Stall {
  enum class Kind : std::uint8_t {
    waiting,           // records wait, or a handler has not come back to poll
    retrying,          // the client seeks back to one record
    repeating,         // the group moves on before the commit, so the same records come again
    fetch_error,       // the broker answers with an error
    no_answer,         // the broker does not answer
    oversized_answer,  // the client hangs up on the answer
    refused,           // the broker cannot be reached
    paused,            // the client does not ask
    unowned,           // no member has the partition
  };

  Kind kind = Kind::waiting;
  Duration time{};
  std::optional<TopicPartition> partition;
  std::optional<Offset> offset;
  Causes causes;
  bool is_offset_exact = true;  // else the record is this one, or one after it
  std::uint64_t count = 0;      // of the fetches of that offset; or the bytes of the answer
  bool do_records_wait = true;  // as far as is known
  std::string broker = {};
  std::string error = {};
  TaskId task{};  // that has not come back to poll, if that is known
  std::string task_name = {};
  std::optional<Code> code = {};
  bool is_offset_last = false;               // if it is not exact, the record is this one or one before it
  std::vector<std::string> deadlocked = {};  // the tasks behind it that wait for one another's locks

  // What keeps its records from being fetched, if anything does.
  [[nodiscard]] Delay delay() const {
    switch (kind) {
      case Kind::fetch_error: return Delay::fetch_error;
      case Kind::no_answer:
      case Kind::oversized_answer:
      case Kind::refused: return Delay::no_answer;
      case Kind::paused: return Delay::paused;
      case Kind::unowned: return Delay::unowned;
      default: return Delay::unknown;
    }
  }
  [[nodiscard]] bool is_loop() const { return kind == Kind::retrying || kind == Kind::repeating; }
};

struct OpenTransaction {
  PartitionOffset at;
  Duration time{};
  std::int64_t held_back = 0;
};

// A reason why records that seem to be in time may not be. Each rules out `healthy`, and the first is the one told.
enum class Doubt : std::uint8_t {
  clock_stepped,
  share_group,
  encrypted,              // with no hooks either
  handed_off,             // other threads seem to do the work
  call_of_unknown_owner,  // it outlasted the budget, and may have been a record's
  lost_events,
  too_many_partitions,
  handler_unseen,  // a client is in the group, and no thread was seen to poll it
  restoring,       // Kafka Streams is rebuilding a store
  broker_refuses,
  member_silent,  // it heartbeats, and neither fetches nor is seen to poll
  partition_of_unknown_owner,
  hidden_transaction,  // a fetch session says nothing of a partition that does not change
  task_held,           // a handler stood still for longer than the budget, where no record was seen to be late
  hidden_wait,         // records have set off no call, where all others do
  commits_trail,
  gathering,  // it seems to gather records for a later write
  never_idle,
  between_readings,  // of its memory, it took records that may have waited long
};

// Whose settings the advice is to name.
enum class ClientFamily : std::uint8_t { unknown, librdkafka, java, go };

// What the verdict needs beyond the report's public fields, as things stand at the end of a period.
struct Evidence {
  std::map<std::string, Estimate> p99_by_topic;
  // How the late records, finished or not, spent their time inside the window.
  Causes late_time;
  std::vector<Stall> stalls;  // longest first
  std::optional<Rates> rates;
  std::optional<OpenTransaction> open_transaction;
  // Each with what it concerns, in a few words, where there is something to name.
  std::map<Doubt, std::string> doubts;
  Causes work_elsewhere;                         // with Doubt::handed_off
  std::set<std::pair<int, int>> undecoded_apis;  // key and version
  bool is_pooled = false;                        // its records are not followed thread by thread
  bool has_empty_assignment = false;
  bool is_assignment_known = false;
  bool has_idle_member = false;  // it polls, and fetches nothing
  bool is_fetching = false;      // in a session that is being answered, and may name no partition
  std::map<std::string, std::string> topic_errors;
  // The least that a backlog which was never seen on the wire can have waited.
  Duration backlog_age{};
  Duration saturated_for{};  // a pool's workers have done nothing but compute, and more records have come
  std::optional<GroupKind> other_group;
  ClientFamily client = ClientFamily::unknown;
  Obstacle why_unhooked;
  Obstacle why_tls_is_unread;
  Obstacle why_tasks_are_unread;
  Obstacle why_state_is_unread;
  bool pauses_only_some = false;    // by its clients' memory, some partitions have been paused and others never
  bool is_read_from_state = false;  // its records are known only from its client's memory
};

struct TopicTotals {
  std::uint64_t records = 0;
  // The rest is over those that had a timestamp.
  std::uint64_t over_budget = 0;
  std::uint64_t unproven = 0;  // in time by the estimate, and not by the upper bound
  Latencies latencies;
  Buckets buckets;
  Span unfetched{};
  Span queued{};
  Span arrival_unseen{};  // the first two stages, where they cannot be told apart
  Span processing{};
  std::map<Cause, Span> causes;
};

struct CallTotals {
  std::string target;
  std::string kind;
  Buckets buckets;
};

// What adds up from one report to the next, which percentiles and work in progress do not.
struct Totals {
  std::map<std::string, TopicTotals> topics;
  std::vector<CallTotals> calls;
  Peers peers;
  Duration slept{};  // by all handlers, of which a peer's `backoff` is a part
  std::map<std::string, LinkTotals> broker_links;
  std::uint64_t untimed_records = 0;    // that were fetched before whylag came, and are in no topic's totals
  std::uint64_t estimated_records = 0;  // that were not followed one by one
  Causes late_time;                     // of the finished records, as a mean over all of them
  // Of the records that are late and not finished, and of waits that only their end can explain.
  Causes waiting_time;
  Duration unsettled{};
  // Doubts about the past, which no later period clears.
  std::set<Doubt> doubts;
  std::uint64_t records_from_the_future = 0;
  Duration clock_skew{};
  std::uint64_t records_with_event_time = 0;
  std::map<TopicPartition, std::uint64_t> records_skipped;
  std::map<std::string, std::string> topics_named;  // by ID, under which earlier periods have them
  bool commits_trail = false;
  Duration throttled{};

  [[nodiscard]] std::uint64_t sum(std::uint64_t (*of)(const TopicTotals&)) const {
    std::uint64_t all = 0;
    for (const auto& [name, topic] : topics) all += of(topic);
    return all;
  }
  [[nodiscard]] std::uint64_t records() const {
    return sum([](const TopicTotals& topic) { return topic.records; });
  }
  [[nodiscard]] std::uint64_t timed_records() const {
    return sum([](const TopicTotals& topic) { return topic.latencies.count(); });
  }
  [[nodiscard]] double sampled_fraction() const {
    return 1 - static_cast<double>(estimated_records) / static_cast<double>(std::max<std::uint64_t>(records(), 1));
  }
};

struct Verdict {
  State state = State::unknown;
  std::optional<Trend> trend;
  std::optional<Cause> cause;
  std::string target;
  std::string summary;
  std::string advice;
  std::optional<bool> more_consumers_help;
  std::optional<Duration> catch_up;
  std::optional<Code> code;
};

struct ConsumerReport {
  Pid pid{};
  std::string command;
  std::string executable;
  std::string library;
  std::optional<std::string> group;
  std::vector<std::string> client_ids;
  std::map<std::string, std::uint64_t> commit_failures;
  std::optional<ProcessExited> exit;
  Instant exited_at;
  Attribution attribution = Attribution::thread;
  std::size_t handlers = 0;
  std::optional<std::uint64_t> records;
  Verdict verdict;
  Causes handler_time;
  Causes background;  // the process's calls that are tied to no record
  std::optional<Latency> latency;
  std::vector<PartitionLag> partitions;
  std::vector<SlowWork> slow_work;
  std::vector<Rebalance> rebalances;
  std::vector<TaskReport> tasks;
  std::vector<LagSample> lags;
  std::vector<Track> tracks;
  std::vector<SampledStack> stacks;  // most samples first, as are the functions
  std::vector<SampledFunction> functions;
  Precision precision = Precision::range;
  std::optional<Transport> transport;
  std::vector<Note> notes;
  Evidence evidence;
  Totals totals;
  Place place;
  Instant first_seen;  // tells apart processes that had the same PID
};

// Null unless it is a call, and something is known of its peer.
inline const PeerTotals* totals_of_peer(const CauseTime& entry, const ConsumerReport& consumer) {
  const auto peer = consumer.totals.peers.find(entry.target);
  return entry.cause == Cause::call && peer != consumer.totals.peers.end() ? &peer->second : nullptr;
}

inline bool has_doubt(const ConsumerReport& consumer, Doubt doubt) {
  return consumer.evidence.doubts.contains(doubt) || consumer.totals.doubts.contains(doubt);
}

// Lower is worse.
inline int urgency_of(State state) {
  constexpr std::array kWorstFirst{State::crashing, State::stuck,   State::slow,   State::rebalancing,
                                   State::starved,  State::unknown, State::healthy};
  return static_cast<int>(std::ranges::find(kWorstFirst, state) - kWorstFirst.begin());
}

struct ProbeHealth {
  std::uint64_t lost_events = 0;
  std::uint64_t decode_errors = 0;
  Duration cpu{};
  std::vector<Note> notes = {};  // that concern every consumer
};

struct Report {
  Clocks start;
  Duration length{};
  std::vector<ConsumerReport> consumers;
  ProbeHealth probe;
};

}  // namespace whylag
