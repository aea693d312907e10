#include "diagnosis/advice.h"

#include <algorithm>

#include "diagnosis/code.h"
#include "diagnosis/peers.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

constexpr double kHotShare = 0.7;
constexpr double kFewestRecordsASecond = 2;

// A setting by the name that the consumer's client gives it.
struct ClientWords {
  std::string_view fetch_wait;
  std::string_view buffering;
  std::string_view refetching;
  std::string_view batching;
};

ClientWords words_of(ClientFamily client) {
  switch (client) {
    case ClientFamily::librdkafka:
      return {"fetch.wait.max.ms",
              "raise queued.min.messages and queued.max.messages.kbytes, or lower fetch.queue.backoff.ms",
              "Do not pause and resume, or seek, for each record: each time, librdkafka drops what it has fetched.",
              "Lower the timeout or the size of the batch that it asks for, or flush its own buffer sooner."};
    case ClientFamily::java:
      return {"fetch.max.wait.ms", "poll again at once (in Spring, lower idleBetweenPolls), and raise max.poll.records",
              "Do not seek or reassign for each record: each time, the client drops what it has fetched.",
              "Flush the application's buffer sooner, or make it smaller."};
    case ClientFamily::go:
    case ClientFamily::unknown: break;
  }
  return {"the fetch's longest wait", "raise its buffer's size, or lower its pause between fetches",
          "Do not pause, seek or reassign for each record: each time, the client drops what it has fetched.",
          "Flush the batch sooner, or make it smaller."};
}

std::string change_for_delivery(const std::string& target, const ClientWords& client) {
  const std::map<std::string_view, std::string> changes{
      {name_of(Delay::fetch_min_bytes), fmt::format("Lower fetch.min.bytes, or {}.", client.fetch_wait)},
      {name_of(Delay::fetch_backoff), fmt::format("Let the client fetch sooner: {}.", client.buffering)},
      {name_of(Delay::refetch), std::string{client.refetching}},
      {name_of(Delay::paused), "Find where the application pauses partitions, and why it has not resumed them."},
      {name_of(Delay::fetch_error), "Mend what the error names: the client only asks again."},
      {name_of(Delay::no_answer), "See whether the broker is up, and can be reached from this host."},
      {name_of(Delay::unowned),
       "Have the group rebalance, or shorten the metadata's refresh interval so that it sees new partitions."},
      {name_of(Delay::quota), "Raise the client's consumer_byte_rate or request_percentage quota."},
      {name_of(Delay::open_transaction),
       "Have the producer commit or abort sooner; `kafka-transactions.sh describe-producers` names it. Restarting the "
       "consumer will not help."},
      {name_of(Delay::broker), "Look at the broker's load and disks, and the network to it."},
      {name_of(Delay::network), "Look at the network between this host and the broker, and not at the broker."},
      {name_of(Delay::producer),
       "Lower the producer's linger.ms, and look at its retries, its clock and the topic's replication."},
  };
  return std::string{
      changes.contains(target)
          ? changes.at(target)
          : "The handler is not at fault. Look at the producer's linger, the fetch settings and the broker."};
}

std::string change_for_call(const CauseTime& call, bool each_is_quick) {
  if (call.kind == kCommit) return "Commit asynchronously, or less often.";
  if (call.kind == kProduce)
    return fmt::format(
        "Flush its producer once for many records, not for each. If the producer's buffer is full, look at {} and the "
        "way to it.",
        call.target);
  if (call.kind == name_of(Protocol::dns))
    return fmt::format("Look at {}. Reuse connections, or cache names.", peer_of(call));
  if (each_is_quick)
    return fmt::format("No call is slow, so make fewer: batch or cache those to {}, or make them in parallel.",
                       peer_of(call));
  return fmt::format("Look at {}, and give calls to it a timeout.", peer_of(call));
}

std::string change_for(const CauseTime& cause, const ClientWords& client) {
  switch (cause.cause) {
    case Cause::disk:
    case Cause::parse:
      return "Keep the file's contents in memory between records, batch its writes, or use faster storage.";
    case Cause::cpu: return "Make the handler's top functions cheaper.";
    case Cause::cpu_wait:
      return cause.target == "throttled" ? "Raise the CPU limit."
                                         : "Give the consumer more CPU, or move its neighbours away.";
    case Cause::lock:
      return cause.target.starts_with('/') || cause.target.starts_with("...")
                 ? "Find which process holds the lock, with `lslocks`."
                 : "Shorten what the other thread does while the handler waits for it.";
    case Cause::gc: return "Look at the heap's size, the allocation rate and the choice of collector.";
    case Cause::sleep: return "Find the sleep in the handler: often a retry's backoff, or a rate limit.";
    case Cause::pipe: return fmt::format("Look at what reads {}: it is not keeping up.", cause.target);
    case Cause::rebalance:
      return "Find the member that keeps joining and leaving. Static membership (group.instance.id) and the "
             "cooperative-sticky assignor shorten pauses.";
    case Cause::idle:
    case Cause::delivery: return change_for_delivery(cause.target, client);
    case Cause::batching: return std::string{client.batching};
    case Cause::stopped: return "Resume it: send SIGCONT, detach the debugger, or thaw its cgroup.";
    case Cause::call:
    case Cause::unknown: break;
  }
  return {};
}

void advise_on_call(Verdict& verdict, const CauseTime& call, const ConsumerReport& consumer,
                    const Thresholds& thresholds) {
  const auto all = std::ranges::find_if(consumer.handler_time, [&](const CauseTime& each) {
    return std::tie(each.cause, each.target, each.kind) == std::tie(call.cause, call.target, call.kind);
  });
  const bool is_counted =
      all != consumer.handler_time.end() && all->count && consumer.records > 0U && verdict.state == State::slow;
  const Duration mean = is_counted ? all->time / static_cast<std::int64_t>(*all->count) : Duration::max();
  const auto is_slow_call = [&](const SlowWork& work) {
    return work.precision != Precision::batch && total_of(work.causes, Cause::call) >= thresholds.slow;
  };
  const bool each_is_quick = mean < thresholds.slow && std::ranges::none_of(consumer.slow_work, is_slow_call);
  if (each_is_quick) {
    const double calls = static_cast<double>(*all->count) / static_cast<double>(*consumer.records);
    append(verdict.summary,
           calls >= 0.5 ? fmt::format("It makes {:.1f} calls a record, of {} each.", calls, show(mean))
                        : fmt::format("It makes a call of {} for every {:.0f} records.", show(mean), 1 / calls));
  }
  verdict.advice = change_for_call(call, each_is_quick);
}

void advise_on_rebalances(Verdict& verdict, const ConsumerReport& consumer) {
  const auto has = [&](Trigger trigger) {
    return std::ranges::count(consumer.rebalances, trigger, &Rebalance::trigger) > 0;
  };
  if (has(Trigger::poll_timeout)) {
    append(verdict.summary, "It stayed away from polling for so long that it lost its partitions.");
    append(verdict.advice, "The rebalance is a symptom; raising max.poll.interval.ms would stop only that.");
  } else if (has(Trigger::session_timeout)) {
    append(verdict.summary, "The group dropped it for missing heartbeats.");
    append(verdict.advice, "Send heartbeats during long work, or raise session.timeout.ms.");
  }
}

// A handler that is busy through a rebalance is in its callback, and the whole group may be waiting for it.
void explain_long_rebalances(Verdict& verdict, const ConsumerReport& consumer) {
  const auto longest = std::ranges::max_element(consumer.rebalances, {}, &Rebalance::paused);
  if (longest == consumer.rebalances.end() || longest->paused < std::chrono::seconds{1}) return;
  const auto is_work = [](const CauseTime& each) {
    return each.cause != Cause::rebalance && each.cause != Cause::idle && each.cause != Cause::unknown;
  };
  const auto work = std::ranges::find_if(longest->causes, is_work);
  if (work == longest->causes.end() || total_of(longest->causes, is_work) < longest->paused / 2) return;
  append(verdict.summary, fmt::format("Its longest pause was {}, of which it spent {} {} ({}).", show(longest->paused),
                                      show(work->time), doing(*work), name_of(work->cause)));
  verdict.advice = "Move that work out of the rebalance callback, or make it shorter.";
}

// Only work that keeps the handlers busy, and that is spread over partitions, can be shared out.
void judge_more_consumers(Verdict& verdict, const ConsumerReport& consumer) {
  const auto hot = verdict.state == State::slow ? find_hot_partition(consumer) : std::nullopt;
  const bool is_saturated = total_of(consumer.handler_time, Cause::idle) < total_of(consumer.handler_time) / 5;
  verdict.more_consumers_help = false;
  if (hot) {
    append(verdict.summary, fmt::format("{} carries {:.0f}% of its traffic.", show(hot->partition), 100 * hot->share));
    append(verdict.advice, "More consumers will not help: one partition has one consumer. Spread the keys.");
  } else if (verdict.state != State::slow || verdict.cause == Cause::batching || verdict.cause == Cause::stopped) {
    append(verdict.advice, "More consumers will not help.");
  } else if (consumer.partitions.size() == 1) {
    append(verdict.advice, "More consumers will not help it: it has only one partition.");
  } else if (!is_saturated) {
    append(verdict.advice, "More consumers will not help: it has time to spare between its stalls.");
  } else if (verdict.cause == Cause::call || verdict.cause == Cause::disk || verdict.cause == Cause::pipe ||
             consumer.partitions.empty()) {
    verdict.more_consumers_help.reset();
    append(verdict.advice, "More consumers help only if what it waits on has room for more load.");
  } else {
    verdict.more_consumers_help = true;
    append(verdict.advice, fmt::format("More consumers would help: it has {} to share out.",
                                       show_count(consumer.partitions.size(), "partition")));
  }
}

void add_time_to_catch_up(Verdict& verdict, const ConsumerReport& consumer) {
  const auto& rates = consumer.evidence.rates;
  if (verdict.trend == Trend::growing) append(verdict.advice, "At these rates it will never catch up.");
  if (verdict.trend != Trend::shrinking || !rates) return;
  double lag = 0;
  for (const PartitionLag& each : consumer.partitions) {
    if (!each.records) return;
    lag += static_cast<double>(*each.records);
  }
  const std::chrono::duration<double> left{lag / (rates->out - rates->in)};
  if (lag == 0 || left > std::chrono::years{1}) return;
  verdict.catch_up = std::chrono::round<Duration>(left);
  append(verdict.advice, fmt::format("At these rates it will catch up in {}.", show(*verdict.catch_up)));
}

}  // namespace

std::optional<HotPartition> find_hot_partition(const ConsumerReport& consumer) {
  const auto& partitions = consumer.partitions;
  const auto busiest = std::ranges::max_element(partitions, {}, &PartitionLag::produced_per_second);
  double all = 0;
  std::size_t of_its_topic = 0;
  for (const PartitionLag& each : partitions) {
    // A fetch session says nothing of a partition that gets no records.
    if (!each.produced_per_second && is_held_up(each.state)) return std::nullopt;
    all += each.produced_per_second.value_or(0);
    of_its_topic += each.partition.topic == busiest->partition.topic ? 1 : 0;
  }
  if (of_its_topic < 2 || all < kFewestRecordsASecond || *busiest->produced_per_second < kHotShare * all)
    return std::nullopt;
  return HotPartition{busiest->partition, *busiest->produced_per_second / all};
}

void advise(Verdict& verdict, const CauseTime& cause, const ConsumerReport& consumer, const Thresholds& thresholds,
            Duration window) {
  if (verdict.state == State::unknown) return;
  if (cause.cause == Cause::call) {
    advise_on_call(verdict, cause, consumer, thresholds);
    explain_calls(verdict, cause, consumer);
  } else {
    verdict.advice = change_for(cause, words_of(consumer.evidence.client));
  }
  if (cause.cause == Cause::sleep) explain_backoff(verdict, consumer);
  if (cause.cause == Cause::delivery) explain_link_to_brokers(verdict, consumer, thresholds, window);
  const auto top = std::ranges::find(consumer.functions, cause.cause, &SampledFunction::cause);
  if (top != consumer.functions.end() && top->is_named())
    append(verdict.summary, fmt::format("Its top function is {}.", top->name));
  // A stall has its own line, and the calls before it may have been made elsewhere.
  if (verdict.state == State::slow) verdict.code = code_behind(cause, consumer);
  if (verdict.code) append(verdict.summary, fmt::format("That is in {}.", show(*verdict.code)));
  if (cause.cause == Cause::rebalance) {
    explain_long_rebalances(verdict, consumer);
  } else {
    advise_on_rebalances(verdict, consumer);
  }
  judge_more_consumers(verdict, consumer);
  if (verdict.state != State::stuck) add_time_to_catch_up(verdict, consumer);
}

}  // namespace whylag::diagnosis
