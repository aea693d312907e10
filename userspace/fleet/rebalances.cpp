#include "diagnosis/diagnosis.h"
#include "diagnosis/wording.h"
#include "fleet/findings.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

using namespace std::chrono_literals;

// Between nodes whose clocks are synchronised at all.
constexpr Duration kClockSkew = 500ms;
// The others hear of a rebalance at their next heartbeat, which under KIP-848 is every 5 s.
constexpr Duration kBetweenHeartbeats = 5500ms;
// The default session.timeout.ms, and a heartbeat.
constexpr Duration kUntilMissed = 45s + kBetweenHeartbeats;
// Bounds the search for the rebalance that a member took part in.
constexpr std::ptrdiff_t kMostAtOnce = 256;

// A rebalance, or an exit that may have led to one.
struct Onset {
  GroupRebalance rebalance;
  Duration lasts{};
  std::map<const Member*, Duration> pauses = {};
  std::optional<WallTime> heard_at = {};

  [[nodiscard]] bool is_under_way(WallTime time) const {
    return !rebalance.is_by_exit && rebalance.start - kClockSkew <= time &&
           time <= rebalance.start + lasts + kClockSkew;
  }
  [[nodiscard]] bool may_explain(const Member& member, WallTime time) const {
    if (rebalance.set_off_by == &member) return false;
    if (is_under_way(time)) return true;
    if (pauses.contains(&member) || (heard_at && time > *heard_at + kBetweenHeartbeats)) return false;
    return rebalance.start - (rebalance.is_by_exit ? kTimeToExit : kClockSkew) <= time &&
           time <= rebalance.start + lasts + (rebalance.is_by_exit ? kUntilMissed : kBetweenHeartbeats);
  }
};

bool is_own_doing(const MemberRebalance& each) {
  return each.trigger != Trigger::other_member && each.trigger != Trigger::unknown;
}

std::vector<Onset> onsets_in(const Group& group) {
  std::vector<Onset> onsets;
  for (const Member* member : group.members) {
    for (const MemberRebalance& each : member->rebalances) {
      if (is_own_doing(each))
        onsets.push_back({{each.start, member, each.trigger, each.is_trigger_inferred, each.reason}, each.time});
    }
    if (!member->exit) continue;
    const Trigger trigger = diagnosis::is_crash(*member->exit) ? Trigger::session_timeout : Trigger::shutdown;
    onsets.push_back({{member->last_seen, member, trigger, true, "it " + diagnosis::describe(*member->exit), true}});
  }
  std::ranges::sort(onsets, {}, [](const Onset& each) { return each.rebalance.start; });
  return onsets;
}

// One that is under way, or else the latest.
Onset* onset_for(std::vector<Onset>& onsets, const Member& member, WallTime time) {
  const auto end = std::ranges::upper_bound(onsets, std::chrono::ceil<WallTime::duration>(time + kTimeToExit), {},
                                            [](const Onset& each) { return each.rebalance.start; });
  Onset* best = nullptr;
  const auto rank = [time](const Onset& each) {
    return std::pair{each.is_under_way(time), each.rebalance.start <= time};
  };
  for (Onset& each : std::span{end - std::min(end - onsets.begin(), kMostAtOnce), end}) {
    if (each.may_explain(member, time) && (best == nullptr || rank(each) >= rank(*best))) best = &each;
  }
  return best;
}

std::string why(const GroupRebalance& rebalance) {
  switch (rebalance.trigger) {
    case Trigger::startup: return "it joined the group";
    case Trigger::restart: return "it restarted";
    case Trigger::poll_timeout: return "it stayed away from its poll for longer than max.poll.interval.ms";
    case Trigger::subscription: return "its subscription changed";
    default: break;
  }
  if (rebalance.is_by_exit) return rebalance.reason;
  return rebalance.trigger == Trigger::shutdown ? "it left the group" : "its session timed out";
}

}  // namespace

std::vector<GroupRebalance> join_rebalances(const Group& group) {
  std::vector<std::pair<const MemberRebalance*, const Member*>> heard;
  for (const Member* member : group.members) {
    for (const MemberRebalance& each : member->rebalances) {
      if (!is_own_doing(each)) heard.emplace_back(&each, member);
    }
  }
  std::ranges::sort(heard, {}, [](const auto& each) { return each.first->start; });
  std::vector<Onset> onsets = onsets_in(group);
  std::vector<Onset> unexplained;
  for (const auto& [rebalance, member] : heard) {
    Onset* onset = onset_for(onsets, *member, rebalance->start);
    if (onset == nullptr) onset = onset_for(unexplained, *member, rebalance->start);
    if (onset == nullptr) onset = &unexplained.emplace_back(Onset{{rebalance->start}, rebalance->time});
    onset->pauses[member] += rebalance->paused;
    if (!onset->heard_at) onset->heard_at = rebalance->start;
    onset->rebalance.longest_pause = std::max(onset->rebalance.longest_pause, rebalance->paused);
  }
  std::ranges::move(unexplained, std::back_inserter(onsets));
  std::vector<GroupRebalance> joined;
  for (Onset& onset : onsets) {
    if (onset.rebalance.is_by_exit && !onset.heard_at) continue;
    if (onset.rebalance.is_by_exit) onset.rebalance.start = onset.heard_at.value_or(WallTime{});
    onset.rebalance.others = onset.pauses.size();
    for (const auto& [member, paused] : onset.pauses) onset.rebalance.others_paused += paused;
    joined.push_back(std::move(onset.rebalance));
  }
  std::ranges::sort(joined, {}, &GroupRebalance::start);
  return joined;
}

// It names the member whose rebalances cost the others most.
void tell_of_rebalances(Group& group) {
  struct Bill {
    Duration paused{};
    std::size_t count = 0;
    std::size_t most_others = 0;
    const GroupRebalance* dearest = nullptr;
  };
  std::map<const Member*, Bill> bills;
  for (const GroupRebalance& each : group.rebalances) {
    if (each.others == 0) continue;
    Bill& bill = bills[each.set_off_by];
    const bool is_dearest = bill.dearest == nullptr || each.others_paused > bill.dearest->others_paused;
    bill = {bill.paused + each.others_paused, bill.count + 1, std::max(bill.most_others, each.others),
            is_dearest ? &each : bill.dearest};
  }
  if (bills.empty()) return;
  const auto& [culprit, bill] = *std::ranges::max_element(bills, {}, [](const auto& each) {
    return std::tuple{each.second.paused, each.second.count, each.second.dearest->start};
  });
  const std::string which = bill.count == group.rebalances.size()
                                ? show_count(bill.count, "rebalance")
                                : fmt::format("{} of {} rebalances", bill.count, group.rebalances.size());
  const std::string cost = bill.paused > Duration::zero()
                               ? fmt::format("That paused {} for {} in all.",
                                             show_count(bill.most_others, "other member"), show(bill.paused))
                               : "No other member paused for that.";
  Verdict& verdict = group.verdict;
  diagnosis::append(verdict.summary,
                    culprit != nullptr
                        ? fmt::format("{} set off {}: {}. {}", culprit->name, which, why(*bill.dearest), cost)
                        : fmt::format("What set off {} was not seen on these nodes. {}", which, cost));
  if (verdict.state == State::rebalancing && culprit != nullptr)
    verdict.advice = fmt::format("Look at {}. {}", culprit->name, verdict.advice);
}

}  // namespace whylag::fleet
