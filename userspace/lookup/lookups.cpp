#include "lookup/lookups.h"

namespace whylag::lookup {
namespace {

constexpr Duration kBetweenRounds = std::chrono::seconds{1};

}  // namespace

std::vector<Event> Lookups::collect(Instant now, const std::function<std::vector<Wanted>()>& wanted) {
  if (round_.valid()) {
    if (round_.wait_for(Duration::zero()) != std::future_status::ready) return {};
    Round round = round_.get();
    failure_ = std::move(round.failure);
    next_round_ = now + kBetweenRounds;
    for (Event& answer : round.answers) answer.time = now;
    return std::move(round.answers);
  }
  if (now < next_round_) return {};
  std::vector<Wanted> consumers = wanted();
  std::erase_if(consumers, [](const Wanted& each) { return each.partitions.empty() && !each.group; });
  if (consumers.empty()) return {};
  if (next_round_ == Instant{}) failure_ = {"no answer came within the window"};
  round_ = std::async(std::launch::async, [broker = broker_.get(), consumers = std::move(consumers)] {
    Round round;
    const Instant due = std::chrono::steady_clock::now() + kBetweenRounds;
    for (const Wanted& consumer : consumers) {
      auto found = broker->look_up(consumer);
      if (found) round.answers.push_back({.pid = consumer.pid, .what = std::move(*found)});
      if (!found) round.failure = found.error();
      // A quick failure may be a refusal of this group alone. After a slow one, the rest would only wait as long again.
      if (round.answers.empty() && std::chrono::steady_clock::now() >= due) break;
    }
    return round;
  });
  return {};
}

}  // namespace whylag::lookup
