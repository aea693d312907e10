#include "analysis/tasks/sleepers.h"

namespace whylag::analysis {
namespace {

// A timer's start is kept in whole milliseconds.
constexpr Duration kTimerTick = 1ms;
constexpr Duration kAfterRecords = 12ms;
constexpr Duration kAfterReply = 3ms;
// Of a handler's sleeps, those that begin so promptly even on a busy host.
constexpr double kPromptShare = 0.9;
// A background job that sleeps between its runs is nearly always asleep when whylag comes.
constexpr double kOddsIfFoundAsleep = 0.1;
constexpr double kOddsToDoubt = 3;
constexpr double kOddsToBlame = 150;
constexpr double kLongestOdds = 10'000;

}  // namespace

void Sleepers::on_records(Instant time) { add_prompt({time - kTimerTick, time + kAfterRecords}); }

void Sleepers::on_call(Instant time, const Call& call) {
  if (call.kind != Call::Kind::request) return;
  if (call.is_open() && is_prompted(call.sent)) insert_bounded(prompted_calls_, call.id, kMostCalls);
  if (!call.is_open() && prompted_calls_.erase(call.id) > 0) add_prompt({time - kTimerTick, time + kAfterReply});
}

void Sleepers::add_prompt(Interval time) {
  if (!prompts_.empty() && time.begin <= prompts_.back().end) {
    prompts_.back().end = std::max(prompts_.back().end, time.end);
  } else {
    prompts_.push_back(time);
  }
  while (prompts_.front().end < time.end - kBetweenFetches) prompts_.pop_front();
}

bool Sleepers::is_prompted(Instant time) const {
  const auto prompt = std::ranges::lower_bound(prompts_, time, {}, &Interval::end);
  return prompt != prompts_.end() && prompt->contains(time);
}

double Sleepers::chance_of_prompt(Instant now) const {
  const Instant from = std::max(now - kBetweenFetches, start_);
  Duration prompting = kAfterRecords;
  for (const Interval& each : prompts_) prompting += std::max(each.end - std::max(each.begin, from), Duration{});
  return std::min(to_seconds(prompting) / to_seconds(now - from + kAfterRecords), kPromptShare);
}

bool Sleepers::admit(Instant time, TaskSeen& seen) {
  if (seen.has_ended) {
    const auto ended = sleepers_.extract(seen.task);
    return !ended || ended.mapped().is_worker;
  }
  if (seen.awaiting != Awaiting::timer || seen.duty != Duty::unknown || seen.is_worker || thread_of(seen.task) != Tid{})
    return true;
  const Instant began = time - seen.still_for;
  const bool is_new = !sleepers_.contains(seen.task);
  Sleeper& sleeper = open_bounded(sleepers_, seen.task, kMostTasks);
  Place& place = open_bounded(places_, seen.stack, kMostLinks);
  if (is_new && began <= start_) place.odds = std::min(place.odds, kOddsIfFoundAsleep);
  if (is_new && began > std::max(start_, time - kBetweenFetches)) {
    const double chance = chance_of_prompt(time);
    sleeper.is_prompted = is_prompted(began);
    place.odds *= sleeper.is_prompted ? kPromptShare / chance : (1 - kPromptShare) / (1 - chance);
    place.odds = std::clamp(place.odds, 1 / kLongestOdds, kLongestOdds);
  }
  sleeper.is_worker |= place.odds >= kOddsToBlame;
  const bool is_outdone = seen.still_for > place.last_prompted.length() || time - place.last_prompted.end > kRecentPast;
  if (sleeper.is_prompted && is_outdone) place.last_prompted = {began, time};
  std::tie(seen.is_worker, seen.duty) = std::tuple{true, Duty::handling};
  return sleeper.is_worker;
}

bool Sleepers::may_have_held_for(Duration time, Instant now) const {
  return std::ranges::any_of(places_, [&](const auto& entry) {
    const auto& [odds, last] = entry.second;
    return odds >= kOddsToDoubt && last.length() > time && now - last.end < 2 * kRecentPast;
  });
}

}  // namespace whylag::analysis
