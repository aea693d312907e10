#include "diagnosis/lateness.h"

#include "diagnosis/peers.h"
#include "diagnosis/stalls.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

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

// The work may be going on where it cannot be seen, so an idle handler proves nothing.
bool is_idleness_in_doubt(const ConsumerReport& consumer) {
  return has_doubt(consumer, Doubt::hidden_wait) || has_doubt(consumer, Doubt::commits_trail) ||
         has_doubt(consumer, Doubt::handler_unseen);
}

// Waits that are shorter than the time between two readings show only in a task's own row. A client that fetches when
// it is polled then seems to hold its fetches back from an idle handler.
const TaskReport* task_that_delays_fetches(const ConsumerReport& consumer, const CauseTime& delay) {
  const bool is_by_client = delay.target == name_of(Delay::fetch_backoff) || delay.target == name_of(Delay::paused);
  const auto is_busy = [](const TaskReport& task) {
    return task.last_poll &&
           total_of(task.causes, Cause::idle) + total_of(task.causes, Cause::unknown) < total_of(task.causes) / 4;
  };
  const bool seems_idle = total_of(consumer.handler_time, Cause::idle) > total_of(consumer.handler_time) / 2;
  return is_by_client && seems_idle && !consumer.tasks.empty() && std::ranges::all_of(consumer.tasks, is_busy)
             ? &consumer.tasks.front()
             : nullptr;
}

}  // namespace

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

Ruling late(const Case& at) {
  if (!is_over_budget(at)) return std::nullopt;
  const Evidence& evidence = at.consumer.evidence;
  const bool has_only_backlog = evidence.late_time.empty() && has_unseen_backlog(at);
  const Causes& time = has_only_backlog ? at.consumer.handler_time : evidence.late_time;
  const std::string lateness = how_late(at.consumer, at.thresholds, at.trend);
  const double rebalance = to_seconds(total_of(time, Cause::rebalance)) * (1 - self_inflicted_share(at.consumer));
  const double delivery = to_seconds(total_of(time, Cause::delivery));
  const double handler = to_seconds(total_of(time)) - rebalance - delivery;
  State state = rebalance >= delivery ? State::rebalancing : State::starved;
  if (handler >= std::max(rebalance, delivery)) state = State::slow;

  auto cause = leading(time, [state](Cause each) {
    if (each == Cause::rebalance) return state == State::rebalancing;
    return each == Cause::delivery ? state == State::starved : state == State::slow && each != Cause::idle;
  });
  if (!cause)
    return verdict(State::unknown, lateness + " The late records did their waiting before whylag began to watch.",
                   "Watch for longer, with --duration.");
  if (const TaskReport* task = state == State::starved ? task_that_delays_fetches(at.consumer, *cause) : nullptr) {
    const CauseTime work = leading(task->causes, [](Cause each) {
                             return each != Cause::idle && each != Cause::unknown;
                           }).value_or(CauseTime{});
    return blaming(at, State::slow, work,
                   fmt::format("In {} of the readings of its stack, the handler was {}. {}",
                               show_share(work.time, total_of(task->causes)), doing(work), lateness));
  }
  if (state == State::starved && is_idleness_in_doubt(at.consumer)) {
    return verdict(State::unknown, lateness + " It seems idle meanwhile, but its commits or calls trail its fetches.");
  }
  // A rebalance or a seek may fall between two readings of its memory.
  if (state == State::starved && evidence.is_read_from_state && cause->target.empty())
    return verdict(State::unknown, lateness + " It seems idle meanwhile, and TLS hides what kept the records from it.",
                   "To see that, " + tls_remedy(evidence));
  if (may_be_backpressure(at.consumer, *cause))
    return verdict(
        State::unknown,
        lateness + " Its client keeps pausing: by design, or to wait for tasks that whylag cannot tie to the records.");
  // Records that come again and again only seem to have been slow to arrive.
  const auto loop = std::ranges::find_if(evidence.stalls, &Stall::is_loop);
  if (state == State::starved && loop != evidence.stalls.end())
    return verdict(State::unknown, describe(*loop, evidence.stalls) + " " + lateness);
  if (state == State::starved && is_link_at_fault(at.consumer, *cause, at.thresholds, at.window))
    cause->target = name_of(Delay::network);
  const std::string share = show_share(cause->time, total_of(time));
  return blaming(
      at, cause->cause == Cause::unknown ? State::unknown : state, *cause,
      fmt::format("For {} of the late records' time, the handler was {}. {}", share, doing(*cause), lateness));
}

Ruling still_rebalancing(const Case& at) {
  const ConsumerReport& consumer = at.consumer;
  if (consumer.rebalances.empty()) return std::nullopt;
  const Rebalance& last = consumer.rebalances.back();
  const bool has_resumed =
      !last.in_progress &&
      (consumer.partitions.empty() || !std::ranges::all_of(consumer.partitions, is_held_up, &PartitionLag::state));
  Duration longest = std::max(at.thresholds.largest_budget(), consumer.latency.value_or(Latency{}).max);
  for (const PartitionLag& lag : consumer.partitions) longest = std::max(longest, lag.least_age / 2);
  if (has_resumed || last.paused <= longest) return std::nullopt;
  return blaming(at, State::rebalancing, {Cause::rebalance},
                 fmt::format("A rebalance has kept it from its partitions for {}.", show(last.paused)));
}

}  // namespace whylag::diagnosis
