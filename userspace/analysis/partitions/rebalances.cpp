#include "analysis/partitions/rebalances.h"

#include <algorithm>
#include <array>

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostEpisodes = 1000;
constexpr std::size_t kLongestReason = 255;

}  // namespace

void Rebalances::on_wire(Instant /*time*/, const StillMember& /*fact*/) { was_member_ = true; }

void Rebalances::on_wire(Instant time, const RebalanceAnnounced& /*fact*/) {
  begin_or_continue(time, Trigger::other_member, true);
}

void Rebalances::on_wire(Instant time, const MembershipLost& /*fact*/) {
  begin_or_continue(time, Trigger::session_timeout, true);
}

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

// The first reason is the one that set the rebalance off. These are the Java client's words.
void Rebalances::hear_reason(Episode& episode, const std::string& reason) {
  static constexpr std::array<std::pair<std::string_view, Trigger>, 6> kStated{{
      {"poll timeout has expired", Trigger::poll_timeout},
      {"is being closed", Trigger::shutdown},
      {"unsubscribed", Trigger::subscription},
      {"subscription has changed", Trigger::subscription},
      {"metadata has changed", Trigger::subscription},
      {"group is already rebalancing", Trigger::other_member},
  }};
  if (!episode.reason.empty()) return;
  episode.reason = reason.substr(0, kLongestReason);
  for (const auto& [words, trigger] : kStated) {
    if (reason.find(words) == std::string::npos) continue;
    episode.trigger = trigger;
    episode.is_trigger_stated = true;
  }
}

void Rebalances::on_assigned(Instant time, bool lost_partitions) {
  // Its beginning was missed if it is not in progress.
  const Episode& episode = begin_or_continue(time, Trigger::unknown, true);
  was_member_ = true;
  const bool has_another_round = lost_partitions && episode.protocol == RebalanceProtocol::cooperative;
  if (revoked_clients_.empty() && !has_another_round) finish(time);
}

void Rebalances::on_application_revoked(Interval callback, ClientHandle client) {
  Episode& episode = begin_or_continue(callback.begin, Trigger::unknown, encrypted_);
  revoked_clients_.insert(client);
  if (!episode.pause_start) episode.pause_start = std::max(episode.start, callback.begin);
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

void Rebalances::restart() {
  for (Episode& episode : episodes_) episode.is_listed = !episode.end;
}

Rebalances::Episode* Rebalances::in_progress() {
  return episodes_.empty() || episodes_.back().end ? nullptr : &episodes_.back();
}

Rebalances::Episode& Rebalances::begin_or_continue(Instant time, Trigger trigger, bool confirms) {
  if (in_progress() == nullptr) {
    if (episodes_.size() == kMostEpisodes) episodes_.pop_front();
    episodes_.push_back({time});
  }
  Episode& episode = episodes_.back();
  if (episode.trigger == Trigger::unknown && !episode.is_confirmed) episode.trigger = trigger;
  episode.is_confirmed |= confirms;
  return episode;
}

void Rebalances::finish(Instant time) {
  Episode* episode = in_progress();
  if (episode == nullptr) return;
  episode->end = std::max(time, episode->pause_start.value_or(episode->start));
  if (!episode->is_confirmed) episodes_.pop_back();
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

std::optional<Instant> Rebalances::last_finished_before(Instant time) const {
  const auto episode = std::find_if(episodes_.rbegin(), episodes_.rend(),
                                    [time](const Episode& each) { return each.end && *each.end <= time; });
  return episode == episodes_.rend() ? std::nullopt : episode->end;
}

std::vector<Rebalance> Rebalances::list(Instant now) const {
  std::vector<Rebalance> rebalances;
  for (const Episode& episode : episodes_) {
    if (!episode.is_confirmed || !episode.is_listed) continue;
    const Instant end = episode.end.value_or(now);
    const Duration paused = end - episode.pause_start.value_or(end);
    // Only its last answer was seen, so nothing is known of its length.
    if (end == episode.start) continue;
    rebalances.push_back({episode.start, end - episode.start, paused, !episode.end, episode.protocol, episode.trigger,
                          episode.is_trigger_stated, episode.reason});
  }
  return rebalances;
}

}  // namespace whylag::analysis
