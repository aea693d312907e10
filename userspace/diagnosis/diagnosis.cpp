#include "diagnosis/diagnosis.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "diagnosis/advice.h"
#include "diagnosis/notes.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

struct Case {
  const ConsumerReport& consumer;
  const std::vector<ConsumerReport>& all;
  const Thresholds& thresholds;
  std::optional<Trend> trend;
  Duration window;
};

using Ruling = std::optional<Verdict>;

Verdict verdict(State state, std::string summary, std::string advice = {}) {
  return {state, std::nullopt, std::nullopt, {}, std::move(summary), std::move(advice)};
}

Verdict blaming(const Case& at, State state, const CauseTime& cause, std::string summary) {
  Verdict blamed{state, at.trend, cause.cause, cause.target, std::move(summary)};
  advise(blamed, cause, at.consumer, at.thresholds);
  return blamed;
}

// The largest target of the largest cause, so that a cause spread over many files or peers is not overlooked.
template <typename Predicate>
std::optional<CauseTime> leading(const Causes& causes, Predicate is_eligible) {
  std::map<Cause, Duration> totals;
  for (const CauseTime& entry : causes) {
    if (is_eligible(entry.cause)) totals[entry.cause] += entry.time;
  }
  const auto largest = std::ranges::max_element(totals, {}, [](const auto& entry) { return entry.second; });
  if (largest == totals.end()) return std::nullopt;
  return *std::ranges::find(causes, largest->first, &CauseTime::cause);
}

std::optional<CauseTime> leading(const Causes& causes) {
  return leading(causes, [](Cause) { return true; });
}

std::optional<Trend> trend_of(const std::optional<Rates>& rates) {
  constexpr double kSteadyShare = 0.1;
  constexpr double kSteadyRecords = 10;
  if (!rates) return std::nullopt;
  const double change = rates->in - rates->out;
  const double noise =
      std::max(kSteadyShare * std::max(rates->in, rates->out), kSteadyRecords / to_seconds(rates->measured_over));
  if (std::abs(change) <= noise) return Trend::steady;
  return change > 0 ? Trend::growing : Trend::shrinking;
}

bool is_over_budget(const Case& at) {
  const auto p99_is_over = [&](const auto& entry) { return entry.second > at.thresholds.budget_of(entry.first); };
  const auto age_is_over = [&](const PartitionLag& lag) {
    return lag.age > at.thresholds.budget_of(lag.partition.topic);
  };
  Duration largest_budget = at.thresholds.budget;
  for (const auto& [topic, budget] : at.thresholds.topic_budgets) largest_budget = std::max(largest_budget, budget);
  return at.consumer.evidence.backlog_age > largest_budget ||
         std::ranges::any_of(at.consumer.evidence.p99_by_topic, p99_is_over) ||
         std::ranges::any_of(at.consumer.partitions, age_is_over);
}

bool has_nothing_to_read(const ConsumerReport& consumer) {
  const auto lags = [](const PartitionLag& lag) { return lag.records > 0; };
  if (consumer.evidence.fetches_are_empty) return std::ranges::none_of(consumer.partitions, lags);
  if (consumer.partitions.empty()) return consumer.evidence.has_no_partitions;
  return std::ranges::all_of(consumer.partitions, [](const PartitionLag& lag) { return lag.records == 0; });
}

// What a process has in common with the one that replaces it. A container outside Kubernetes may get a new name.
auto program_of(const ConsumerReport& consumer) {
  const Place& place = consumer.place;
  return std::tie(consumer.group, place.name_space, place.pod.empty() ? consumer.executable : place.container);
}

// Being told to stop is not a crash.
bool exited_abnormally(const ConsumerReport& consumer) {
  const auto& exit = consumer.exit;
  return exit && exit->reason != ExitReason::success && exit->reason != ExitReason::unknown &&
         exit->signal != SIGTERM && exit->signal != SIGINT;
}

Ruling crashing(const Case& at) {
  std::vector<ProcessExited> exits;
  for (const ConsumerReport& other : at.all) {
    if (other.exit && exited_abnormally(other) && program_of(other) == program_of(at.consumer))
      exits.push_back(*other.exit);
  }
  if (exits.size() < 2) return std::nullopt;
  Verdict crashed =
      verdict(State::crashing,
              fmt::format("This consumer crashed {} times in {}, once every {}. The last process {}.", exits.size(),
                          show(at.window), show(at.window / exits.size()), describe(exits.back())),
              exits.back().reason == ExitReason::oom ? "Raise its memory limit, or fetch less at a time."
                                                     : "Read its logs. Each restart also rebalances the group.");
  crashed.more_consumers_help = false;
  return crashed;
}

Ruling stuck(const Case& at) {
  const auto& stall = at.consumer.evidence.stall;
  if (!stall || stall->time < at.thresholds.stuck_after) return std::nullopt;
  const std::string place =
      stall->at ? fmt::format(", at {} offset {}", show(stall->at->partition), stall->at->offset) : "";
  const std::string summary = fmt::format("No partition has advanced for {}{}.", show(stall->time), place);
  if (stall->retries > 0) {
    Verdict retrying = verdict(
        State::stuck,
        fmt::format("A record has been retried for {}{}: it was fetched {} times.", show(stall->time), place,
                    stall->retries + 1),
        "Limit the retries, and send such records to a dead-letter topic. A restart or more consumers will not help.");
    retrying.more_consumers_help = false;
    return retrying;
  }
  auto cause = leading(stall->causes);
  if (!cause)
    return verdict(State::stuck, summary + " No thread was seen to poll.", "Take a stack dump of the process.");
  return blaming(at, State::stuck, *cause, fmt::format("{} The handler is {}.", summary, doing(*cause)));
}

// The records behind it are at least as old as it is, though none of them is ever fetched.
Ruling held_back(const Case& at) {
  const auto& open = at.consumer.evidence.open_transaction;
  if (!open || open->time <= at.thresholds.budget_of(open->at.partition.topic)) return std::nullopt;
  const auto other = is_over_budget(at) ? leading(at.consumer.evidence.late_time) : std::nullopt;
  if (other && other->cause != Cause::delivery) return std::nullopt;
  return blaming(at, State::starved, {Cause::delivery, std::string{name_of(Delay::open_transaction)}},
                 fmt::format("A transaction has been open at {} offset {} for over {}, and holds back {}.",
                             show(open->at.partition), open->at.offset, show(open->time),
                             show_count(static_cast<std::uint64_t>(open->held_back), "record")));
}

Ruling unreadable(const Case& at) {
  const Evidence& evidence = at.consumer.evidence;
  const bool is_quiet = has_nothing_to_read(at.consumer) && evidence.rates && evidence.rates->in == 0;
  if (evidence.clock_was_stepped) {
    return verdict(State::unknown, "Latency is not known: this host's clock was stepped during the window.",
                   "Watch again.");
  }
  if (evidence.other_group == GroupKind::share) {
    return verdict(State::unknown, "It is in a share group, whose fetches whylag does not read.");
  }
  const bool is_blind = !evidence.why_tls_is_unread.empty();
  if (is_blind && !evidence.why_unhooked.empty() && !at.consumer.latency) {
    return verdict(State::unknown,
                   "It seems to be a consumer, but TLS hides its records: " + evidence.why_tls_is_unread);
  }
  if (evidence.polled_by_changing_threads && !is_quiet) {
    return verdict(State::unknown, "Its records' latency is not known: changing threads poll this client.");
  }
  if (at.consumer.latency || is_over_budget(at) || has_nothing_to_read(at.consumer)) return std::nullopt;
  const char* missing = is_blind ? "TLS hides whether any is waiting" : "the wire did not show whether any is waiting";
  return verdict(State::unknown, fmt::format("No record with a timestamp was finished in the window, and {}.", missing),
                 "Watch for longer, with --duration.");
}

// A client that has nothing to work on keeps fetching, and the slowest of them waits 10 s for an answer.
std::optional<Duration> time_without_answer(const ConsumerReport& consumer) {
  constexpr Duration kLongestFetch = std::chrono::seconds{11};
  std::optional<Duration> least;
  for (const PartitionLag& lag : consumer.partitions) {
    if (lag.end_age) least = std::min(least.value_or(Duration::max()), *lag.end_age);
  }
  const bool is_idle = total_of(consumer.handler_time, Cause::idle) > total_of(consumer.handler_time) / 3;
  return is_idle && least > kLongestFetch && !consumer.evidence.fetches_are_empty ? least : std::nullopt;
}

// Lateness that is measured is real, but being in time proves nothing where the measure falls short.
Ruling inconclusive(const Case& at) {
  const Evidence& evidence = at.consumer.evidence;
  const auto late_cause = is_over_budget(at) ? leading(evidence.late_time) : std::nullopt;
  const auto elsewhere = evidence.handed_off ? leading(*evidence.handed_off) : std::nullopt;
  if (elsewhere && (!late_cause || late_cause->cause != Cause::call)) {
    Verdict unknown = verdict(
        State::unknown, fmt::format("The polling thread seems to hand records to other threads, so when they finish is "
                                    "not known. Those threads are mostly {}.",
                                    doing(*elsewhere)));
    unknown.cause = Cause::unknown;
    unknown.target = kHandedOff;
    return unknown;
  }
  if (is_over_budget(at)) return std::nullopt;
  if (const auto silence = time_without_answer(at.consumer)) {
    return verdict(
        State::unknown,
        fmt::format("No fetch has been answered for {}, so what waits at the broker is not known.", show(*silence)),
        "See whether the broker can be reached, and whether the consumer has paused its partitions.");
  }
  if (evidence.may_hide_transaction && !at.consumer.latency) {
    return verdict(State::unknown,
                   "It is idle, but it reads only committed records, and its fetches do not show whether a transaction "
                   "that was already open holds any back.",
                   "If records are missing, look for one with `kafka-transactions.sh describe-producers`.");
  }
  if (evidence.is_never_idle) {
    const auto cause = leading(at.consumer.handler_time).value_or(CauseTime{});
    return verdict(State::unknown,
                   fmt::format("It is never idle, so whether it keeps up is not known. It is mostly {}.", doing(cause)),
                   "Watch for longer, with --duration.");
  }
  if (evidence.rests_are_doubtful) {
    return verdict(
        State::unknown,
        "It seems idle, but its commits or calls trail its fetches: it may be waiting where the kernel cannot see, "
        "such as in its runtime's timers or locks.");
  }
  if (evidence.clock_skew > at.thresholds.budget / 10) {
    return verdict(State::unknown,
                   fmt::format("Latency is not known: the producer's clock is {} ahead of this host's.",
                               show(evidence.clock_skew)),
                   "Synchronise the clocks, or set the topic's message.timestamp.type to LogAppendTime.");
  }
  const Causes& time = at.consumer.handler_time;
  if (evidence.has_gaps ||
      total_of(time, [](const CauseTime& entry) { return entry.target == kLostEvents; }) > total_of(time) / 10) {
    return verdict(State::unknown, "The records seen were in time, but too many events were lost to say that all were.",
                   "Narrow the scope with --pid.");
  }
  return std::nullopt;
}

Ruling healthy(const Case& at) {
  if (is_over_budget(at)) return std::nullopt;
  const auto& latency = at.consumer.latency;
  if (!latency) return verdict(State::healthy, "Idle, with nothing to read.");
  return verdict(State::healthy, fmt::format("Keeping up: the p99 latency is {}, within budget.", show(latency->p99)));
}

// The share of the rebalances' pauses that the handler brought on itself, by staying away too long.
double self_inflicted_share(const ConsumerReport& consumer) {
  using namespace std::chrono_literals;
  Duration own{};
  Duration all{};
  for (const Rebalance& rebalance : consumer.rebalances) {
    const auto precedes_it = [&](const SlowWork& work) {
      return work.time >= 1s && work.start < rebalance.start && rebalance.start < work.start + work.time + 1s;
    };
    const bool missed_heartbeats =
        rebalance.trigger == Trigger::session_timeout && std::ranges::any_of(consumer.slow_work, precedes_it);
    all += rebalance.time;
    if (rebalance.trigger == Trigger::poll_timeout || missed_heartbeats) own += rebalance.time;
  }
  return all > Duration::zero() ? to_seconds(own) / to_seconds(all) : 0;
}

Verdict late(const Case& at) {
  const Causes& time = at.consumer.evidence.late_time;
  const std::string lateness = how_late(at.consumer, at.thresholds, at.trend);
  const double rebalance = to_seconds(total_of(time, Cause::rebalance)) * (1 - self_inflicted_share(at.consumer));
  const double delivery = to_seconds(total_of(time, Cause::delivery));
  const double handler = to_seconds(total_of(time)) - rebalance - delivery;
  State state = rebalance >= delivery ? State::rebalancing : State::starved;
  if (handler >= std::max(rebalance, delivery)) state = State::slow;

  const auto cause = leading(time, [state](Cause each) {
    if (each == Cause::rebalance) return state == State::rebalancing;
    return each == Cause::delivery ? state == State::starved : state == State::slow;
  });
  if (!cause)
    return verdict(State::unknown, lateness + " The late records did their waiting before whylag began to watch.",
                   "Watch for longer, with --duration.");
  if (state == State::starved && at.consumer.evidence.rests_are_doubtful) {
    return verdict(State::unknown, lateness + " It seems idle meanwhile, but its commits or calls trail its fetches.");
  }
  const std::string share = show_share(cause->time, total_of(time));
  return blaming(
      at, cause->cause == Cause::unknown ? State::unknown : state, *cause,
      fmt::format("For {} of the late records' time, the handler was {}. {}", share, doing(*cause), lateness));
}

Verdict judge(const Case& at) {
  for (const auto rule : std::array{crashing, stuck, held_back, unreadable, inconclusive, healthy}) {
    if (Ruling ruling = rule(at)) return *ruling;
  }
  return late(at);
}

// A first join is a restart if another process of the same program has left the group before it.
void name_restarts(std::vector<ConsumerReport>& consumers) {
  std::set<decltype(program_of(consumers.front()))> exited;
  for (ConsumerReport& consumer : consumers) {
    for (Rebalance& rebalance : consumer.rebalances) {
      if (rebalance.trigger == Trigger::startup && exited.contains(program_of(consumer)))
        rebalance.trigger = Trigger::restart;
    }
    if (consumer.exit) exited.insert(program_of(consumer));
  }
}

}  // namespace

void diagnose(std::vector<ConsumerReport>& consumers, const Thresholds& thresholds, Duration window) {
  name_restarts(consumers);
  for (ConsumerReport& consumer : consumers) {
    const auto trend = trend_of(consumer.evidence.rates);
    consumer.verdict = judge({consumer, consumers, thresholds, trend, window});
    consumer.verdict.trend = trend;
    consumer.notes = notes_on(consumer);
  }
  std::ranges::stable_sort(consumers, {}, [](const ConsumerReport& each) { return urgency_of(each.verdict.state); });
}

void diagnose(Report& report, const Thresholds& thresholds) {
  diagnose(report.consumers, thresholds, report.length);
  for (ConsumerReport& each : report.consumers)
    each.notes.insert(each.notes.end(), report.probe.notes.begin(), report.probe.notes.end());
}

}  // namespace whylag::diagnosis
