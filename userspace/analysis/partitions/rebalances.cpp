#include "analysis/partitions/rebalances.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kLongestReason = 255;

// The first reason is the one that set the rebalance off. These are the Java client's words.
void hear_reason(Rebalance& rebalance, const std::string& reason) {
  static constexpr std::array<std::pair<std::string_view, Trigger>, 6> kStated{{
      {"poll timeout has expired", Trigger::poll_timeout},
      {"is being closed", Trigger::shutdown},
      {"unsubscribed", Trigger::subscription},
      {"subscription has changed", Trigger::subscription},
      {"metadata has changed", Trigger::subscription},
      {"group is already rebalancing", Trigger::other_member},
  }};
  if (!rebalance.reason.empty()) return;
  rebalance.reason = reason.substr(0, kLongestReason);
  for (const auto& [words, trigger] : kStated) {
    if (reason.find(words) == std::string::npos) continue;
    rebalance.trigger = trigger;
    rebalance.is_trigger_stated = true;
  }
}

}  // namespace

// Between the announcement and the join, a client that has stopped consuming is in the application's revoke callback.
void Rebalances::on_joining(Instant time, const Joining& fact, Instant stopped_at) {
  const bool is_startup = fact.is_new_member && !was_member_ && revoked_clients_.empty();
  Episode& episode = begin_or_continue(time, is_startup ? Trigger::startup : Trigger::unknown, true);
  episode.protocol = fact.protocol;
  hear_reason(episode, fact.reason);
  if (episode.pause_start) return;
  const Instant stopped = std::clamp(stopped_at, episode.start, time);
  const bool was_in_callback = episode.trigger == Trigger::other_member && time - stopped > kBetweenFetches;
  if (was_in_callback || !fact.keeps_partitions) episode.pause_start = was_in_callback ? stopped : time;
}

// A client leaves by itself, while the handler is away, only when max.poll.interval.ms has passed.
void Rebalances::on_left(Instant time, const LeftGroup& fact, bool handler_is_busy) {
  Episode& episode =
      begin_or_continue(time, handler_is_busy ? Trigger::poll_timeout : Trigger::subscription, handler_is_busy);
  hear_reason(episode, fact.reason);
  episode.is_confirmed |= episode.trigger == Trigger::poll_timeout;
}

void Rebalances::on_assigned(Instant time, bool lost_partitions) {
  // Its beginning was missed if it is not in progress.
  const Episode& episode = begin_or_continue(time, Trigger::unknown, true);
  was_member_ = true;
  const bool has_another_round = lost_partitions && episode.protocol == RebalanceProtocol::cooperative;
  if (revoked_clients_.empty() && !has_another_round) finish(time);
}

void Rebalances::on_application_revoked(Instant called, ClientHandle client, bool is_wire_hidden) {
  Episode& episode = begin_or_continue(called, Trigger::unknown, is_wire_hidden);
  revoked_clients_.insert(client);
  if (!episode.pause_start) episode.pause_start = std::max(episode.start, called);
}

void Rebalances::on_application_assigned(Instant time, ClientHandle client) {
  if (revoked_clients_.erase(client) > 0) {
    if (revoked_clients_.empty()) finish(time);
  } else if (!episodes_.empty()) {
    if (auto& end = episodes_.back().end; end && time - *end <= kRestartTime / 2) end = std::max(*end, time);
  }
}

void Rebalances::on_closed(Instant time) {
  revoked_clients_.clear();
  finish(time);
}

Rebalances::Episode& Rebalances::begin_or_continue(Instant time, Trigger trigger, bool confirms) {
  if (!is_open()) episodes_.push_back({{time}});
  if (episodes_.size() > kMostRebalances) episodes_.pop_front();
  Episode& episode = episodes_.back();
  if (episode.trigger == Trigger::unknown && !episode.is_confirmed) episode.trigger = trigger;
  episode.is_confirmed |= confirms;
  return episode;
}

void Rebalances::finish(Instant time) {
  if (!is_open()) return;
  Episode& episode = episodes_.back();
  episode.end = std::max(time, episode.pause_start.value_or(episode.start));
  if (!episode.is_confirmed) episodes_.pop_back();
}

std::vector<Interval> Rebalances::pauses_within(Interval interval) const {
  std::vector<Interval> pauses;
  for (auto episode = episodes_.rbegin(); episode != episodes_.rend(); ++episode) {
    const Instant end = std::min(episode->end.value_or(interval.end), interval.end);
    if (end <= interval.begin) break;
    const Instant begin = std::max(episode->pause_start.value_or(end), interval.begin);
    if (episode->is_confirmed && begin < end) pauses.insert(pauses.begin(), {begin, end});
  }
  return pauses;
}

std::optional<Instant> Rebalances::announced_at() const {
  if (!is_in_progress() || episodes_.back().trigger != Trigger::other_member) return std::nullopt;
  return episodes_.back().start;
}

std::optional<Instant> Rebalances::last_finished_before(Instant time) const {
  const auto episode = std::find_if(episodes_.rbegin(), episodes_.rend(),
                                    [time](const Episode& each) { return each.end && *each.end <= time; });
  return episode == episodes_.rend() ? std::nullopt : episode->end;
}

std::vector<Rebalance> Rebalances::take(Instant now) {
  std::vector<Rebalance> rebalances;
  for (Episode& episode : episodes_) {
    const Instant end = episode.end.value_or(now);
    episode.time = end - episode.start;
    episode.paused = end - episode.pause_start.value_or(end);
    episode.in_progress = !episode.end;
    // Where only its last answer was seen, nothing is known of its length.
    if (!std::exchange(episode.is_taken, !episode.in_progress) && episode.is_confirmed && end != episode.start)
      rebalances.push_back(episode);
  }
  return rebalances;
}

}  // namespace whylag::analysis
