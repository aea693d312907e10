// The report: what the ledger found, and what the diagnosis makes of it. docs/report.md describes each field.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "whylag/basics.h"
#include "whylag/histogram.h"
#include "whylag/names.h"
#include "whylag/observations.h"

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
};

// Targets of Cause::unknown.
inline constexpr std::string_view kBeforeWindow = "before_window";
inline constexpr std::string_view kLostEvents = "lost_events";
inline constexpr std::string_view kHandedOff = "handed_off";

// The kind of a peer that connected to the consumer, and whose port therefore means nothing.
inline constexpr std::string_view kInbound = "inbound";

struct CauseTime {
  Cause cause = Cause::unknown;
  std::string target;  // empty for none, as is `kind`
  std::string kind;
  Duration time{};
  std::optional<std::uint64_t> count;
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
  std::uint64_t samples = 0;
};
struct SampledFunction {
  Cause cause = Cause::cpu;
  std::string name;
  std::uint64_t samples = 0;
  double share = 0;  // of all the consumer's samples

  [[nodiscard]] bool is_named() const { return name != Stack::kNoSymbol && name != Stack::kOthers; }
};

struct Latency {
  Duration p50{};
  Duration p95{};
  Duration p99{};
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
};

struct OffsetRange {
  TopicPartition partition;
  Offset first = 0;
  Offset last = 0;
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

struct Stall {
  Duration time{};
  std::optional<PartitionOffset> at;
  Causes causes;
  std::uint64_t retries = 0;
};

struct OpenTransaction {
  PartitionOffset at;
  Duration time{};
  std::int64_t held_back = 0;
};

// What the verdict needs beyond the report's public fields.
struct Evidence {
  std::map<std::string, Duration> p99_by_topic;
  // How the late records, finished or not, spent their time inside the window.
  Causes late_time;
  // The longest that work has now been waiting with no partition advancing.
  std::optional<Stall> stall;
  std::optional<Rates> rates;
  std::optional<OpenTransaction> open_transaction;
  bool may_hide_transaction = false;  // on a partition of which its fetch session has said nothing
  // What threads other than the polling one did, where they seem to do the work.
  std::optional<Causes> handed_off;
  bool polled_by_changing_threads = false;
  std::uint64_t records_from_the_future = 0;
  Duration clock_skew{};
  std::set<std::pair<int, int>> undecoded_apis;  // key and version
  bool has_no_partitions = false;
  // At range precision: its fetches bring nothing; it was still busy after all that it can have finished was
  // accounted for; a commit or a burst of calls showed records unfinished that had seemed done.
  bool fetches_are_empty = false;
  bool is_never_idle = false;
  bool rests_are_doubtful = false;
  // The least that a backlog which was never seen on the wire can have waited.
  Duration backlog_age{};
  bool has_gaps = false;  // events were lost, at times that cannot be told
  Duration throttled{};
  bool clock_was_stepped = false;
  std::optional<GroupKind> other_group;
  std::string why_unhooked;
  std::string why_tls_is_unread;  // empty if it is read, or there is none
};

struct TopicTotals {
  std::uint64_t records = 0;
  // The rest is over those that had a timestamp.
  std::uint64_t over_budget = 0;
  Histogram latencies;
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
  std::uint64_t estimated_records = 0;  // that were not followed one by one
  Causes late_time;                     // of the finished records, as a mean over all of them
  // Of the records that are late and not finished, and of waits that only their end can explain.
  Causes waiting_time;
  Duration unsettled{};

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
  Attribution attribution = Attribution::thread;
  std::size_t handlers = 0;
  std::optional<std::uint64_t> records;
  Verdict verdict;
  Causes handler_time;
  std::optional<Latency> latency;
  std::vector<PartitionLag> partitions;
  std::vector<SlowWork> slow_work;
  std::vector<Rebalance> rebalances;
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
