// Every length of time that the analysis takes on trust, with where it comes from.
#pragma once

#include "whylag/report.h"

namespace whylag::analysis {

using namespace std::chrono_literals;

// How programs behave.

// To spend less than this on a record may be only to copy it, or to hand it on.
inline constexpr Duration kNextToNothing = 1ms;
// Threads that hand over to one another are runnable in between, so a gap this long is a real one.
inline constexpr Duration kShortestIdle = 500us;
// What follows within this is the same piece of code going on.
inline constexpr Duration kBackToBack = 2ms;
// A chain of hand-overs between pools, not all of whose threads are known.
inline constexpr Duration kBetweenThreads = 5ms;
// From a record's arrival to the work on it: decoding, a queue, and a wake-up or two on a busy host.
inline constexpr Duration kReactionTime = 20ms;
// Twice the 5 ms after which a wait for Python's interpreter lock times out.
inline constexpr Duration kShortestTimedPark = 10ms;
// One request is written within this, however many system calls it takes.
inline constexpr Duration kLongestRequest = 50ms;
// Long polls and housekeeping timers last at least this long, and ordinary calls do not.
inline constexpr Duration kShortestLongPoll = 500ms;
// A resolver's usual timeout. No event says that a datagram socket was closed.
inline constexpr Duration kLongestDatagramCall = 5s;
// The kernel skips a CPU sample that falls inside another tool's BPF program, so one or two may be missing.
inline constexpr Duration kLongestUnsampledRun = 3 * CpuSample::kEvery;

// How Kafka's clients behave, by their defaults and a little more.

inline constexpr Duration kBetweenHeartbeats = 3500ms;
inline constexpr Duration kBetweenCommits = 5500ms;
// librdkafka backs off for 1 s, and a fetch of other partitions may then be in flight.
inline constexpr Duration kBetweenFetches = 2500ms;
// The longest wait for a fetch (kafka-go's), and the longest backoff between connections (librdkafka's).
inline constexpr Duration kLongestRetry = 11s;
// How much later than it was due an answer may come, or be put in a queue, with no fault anywhere.
inline constexpr Duration kAnswerGrace = 200ms;
// After an assignment the client must still ask for its offsets and fetch, behind any long poll in flight.
inline constexpr Duration kRestartTime = 2s;
// A client leaves its group by itself only after max.poll.interval.ms, which nobody sets lower than this.
inline constexpr Duration kShortestPollTimeout = 1s;
// A throttled client gets a burst of quick answers before it is throttled again.
inline constexpr Duration kQuotaMemory = 3s;

// whylag's own choices.

// A timestamp that is this much older than its record's arrival at the broker is event time. No producer retries for
// longer: this is delivery.timeout.ms.
inline constexpr Duration kEventTimeAge = 2min;
// Rates are measured over one to two of these, and what is unfinished only for lack of proof is counted after one.
inline constexpr Duration kRecentPast = 15s;
inline constexpr Duration kShortestRateSpan = 2s;
// Slow records that overlap by chance are seldom at work together for longer.
inline constexpr Duration kLongestBurst = 2500ms;
// A consumer that has left its group is listed for this long.
inline constexpr Duration kGoneAfter = 30s;
// What has been neither seen nor needed for this long is forgotten.
inline constexpr Duration kMemory = 1min;
// The same, for what a client shows only as it refreshes its metadata, every 5 minutes, or ends an idle connection,
// after 9.
inline constexpr Duration kLongMemory = 10min;

}  // namespace whylag::analysis
