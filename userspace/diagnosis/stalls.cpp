#include "diagnosis/stalls.h"

#include "diagnosis/peers.h"
#include "diagnosis/wording.h"
#include "whylag/units.h"

namespace whylag::diagnosis {
namespace {

using Kind = Stall::Kind;

// One fault shows as several stalls. The lowest rank is nearest to its cause.
int rank_of(const Stall& stall) {
  const auto cause = leading(stall.causes).value_or(CauseTime{}).cause;
  switch (stall.kind) {
    case Kind::retrying:
    case Kind::repeating: return 1;
    case Kind::waiting: return cause == Cause::stopped ? 0 : cause == Cause::unknown ? 8 : 2;
    case Kind::oversized_answer: return 3;
    case Kind::fetch_error: return 4;
    case Kind::refused: return 5;
    case Kind::no_answer: return 6;
    case Kind::paused:
    case Kind::unowned: break;
  }
  return 7;
}

std::string place_of(const Stall& stall) {
  if (!stall.partition) return {};
  if (!stall.offset) return show(*stall.partition);
  return fmt::format("{} offset {}{}", show(*stall.partition), *stall.offset,
                     stall.is_offset_exact  ? ""
                     : stall.is_offset_last ? " or just before"
                                            : " or soon after");
}

// A runtime that gives its tasks no names has them by kind and number.
std::string task_named(const std::string& name) {
  return name.starts_with("thread ") || name.starts_with("goroutine ") ? name : "handler " + name;
}

std::string describe_waiting(const Stall& stall, const std::vector<TopicPartition>& partitions) {
  const std::string time = show(stall.time);
  std::string text = stall.partition ? fmt::format("No progress for {}, at {}.", time, place_of(stall))
                                     : fmt::format("A handler has made no progress for {}.", time);
  std::vector<TopicPartition> others = partitions;
  std::erase(others, stall.partition);
  if (!others.empty()) text += fmt::format(" Records of {} wait too.", list_of(others));
  const auto cause = leading(stall.causes);
  return text + (cause ? fmt::format(" {} is {}{}.",
                                     stall.task_name.empty() ? "The handler" : "Its " + task_named(stall.task_name),
                                     doing(*cause), stall.code ? ", in " + show(*stall.code) : "")
                       : " No thread was seen to work on them.");
}

std::string advice_on(const Stall& stall) {
  switch (stall.kind) {
    case Kind::retrying:
      return "Limit the retries, and send such records to a dead-letter topic. A restart or more consumers will not "
             "help.";
    case Kind::repeating:
      return "Take fewer records in a poll, or raise max.poll.interval.ms, so that it commits before the group moves "
             "on. A restart or more consumers will not help.";
    case Kind::oversized_answer:
      return "Raise the client's limit on the size of a response, or skip that record. A restart or more consumers "
             "will not help.";
    default: return "Take a stack dump of the process.";
  }
}

}  // namespace

std::string describe(const Stall& stall, const std::vector<Stall>& all) {
  std::vector<TopicPartition> partitions;
  for (const Stall& other : all) {
    const bool is_alike = other.kind == stall.kind && other.error == stall.error && other.time >= stall.time / 2;
    if (is_alike && other.partition) partitions.push_back(*other.partition);
  }
  const std::string which = list_of(partitions);
  const std::string time = show(stall.time);
  const std::string broker = stall.broker.empty() ? "their broker" : "the broker " + stall.broker;
  switch (stall.kind) {
    case Kind::waiting: break;
    case Kind::retrying:
      return fmt::format("A record has been retried for {}, at {}: it was fetched {} times.", time, place_of(stall),
                         stall.count);
    case Kind::repeating:
      return fmt::format(
          "It repeats the same records, from {}: for {}, it has lost the partition before it could commit. They were "
          "fetched {} times.",
          place_of(stall), time, stall.count);
    case Kind::fetch_error: return fmt::format("Fetches of {} have failed for {} with {}.", which, time, stall.error);
    case Kind::no_answer: return fmt::format("Fetches of {} have had no answer from {} for {}.", which, broker, time);
    case Kind::oversized_answer:
      return fmt::format(
          "No progress for {}, at {}: the client hangs up on an answer of {} bytes from {}, and asks again.", time,
          place_of(stall), stall.count, broker);
    case Kind::refused:
      if (!stall.error.empty())
        return fmt::format("For {}, it has not reached {}, and there is no other leader for {} ({}).", time, broker,
                           which, stall.error);
      return fmt::format("For {}, {} has refused connections, so {} cannot be fetched.", time, broker, which);
    case Kind::paused:
      return fmt::format("It has paused {}: for {}, its client has not asked for records there.", which, time);
    case Kind::unowned:
      return fmt::format("No member of the group reads {}, where records have waited for {}.", which, time);
  }
  return describe_waiting(stall, partitions);
}

Ruling stuck(const Case& at) {
  const std::vector<Stall>& all = at.consumer.evidence.stalls;
  const Stall* worst = nullptr;
  for (const Stall& stall : all) {
    if (stall.time < at.thresholds.too_long(stall.partition) || (stall.kind == Kind::paused && !stall.do_records_wait))
      continue;
    const auto order = [](const Stall& each) { return std::pair{rank_of(each), each.task_name.empty()}; };
    if (worst == nullptr || order(stall) < order(*worst)) worst = &stall;
  }
  if (worst == nullptr) return std::nullopt;
  const auto cause = leading(worst->causes);
  if (cause && may_be_backpressure(at.consumer, *cause)) {
    return verdict(State::stuck,
                   fmt::format("No progress for {}, at {}. Its client has stopped fetching: it is paused, or waits for "
                               "a task that whylag cannot tie to the records.",
                               show(worst->time), place_of(*worst)),
                   "Take a stack dump of the process.");
  }
  const bool is_loop = worst->is_loop();
  Verdict ruling = cause && worst->kind != Kind::retrying ? blaming(at, State::stuck, *cause, describe(*worst, all))
                                                          : verdict(State::stuck, describe(*worst, all));
  if (!cause || is_loop || worst->kind == Kind::oversized_answer) ruling.advice = advice_on(*worst);
  if (worst->kind == Kind::retrying) explain_retries(ruling, at.consumer);
  if (!worst->deadlocked.empty()) {
    ruling.summary += fmt::format(" It is a deadlock: {} each hold a lock that the next waits for.",
                                  fmt::join(worst->deadlocked, ", "));
    ruling.advice = "Only a restart will end it. Have those threads take their locks in the same order.";
  }
  ruling.code = worst->code;
  if (is_loop) ruling.more_consumers_help = false;
  return ruling;
}

}  // namespace whylag::diagnosis
