#include "diagnosis/wording.h"
#include "fleet/findings.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

using namespace std::chrono_literals;

// Below both of these a peer is quick, and members are late only for making so many calls.
constexpr Duration kSlowMeanCall = 10ms;
constexpr Duration kSlowCall = 100ms;

// One name may have many addresses.
bool is_same_peer(const CauseTime& one, const CauseTime& other) {
  return one.target == other.target ||
         (!one.name().empty() && one.name() == other.name() && port_in(one.target) == port_in(other.target));
}

std::optional<MemberPeer> blamed_by(const Member& member) {
  if (!is_late(member) || member.verdict.cause != Cause::call || member.verdict.target.empty()) return std::nullopt;
  const auto peer =
      std::ranges::find(member.peers, member.verdict.target, [](const MemberPeer& each) { return each.calls.target; });
  return peer != member.peers.end() ? *peer : MemberPeer{{Cause::call, member.verdict.target}};
}

std::optional<Duration> mean_call_of(const MemberPeer& peer) {
  if (peer.calls.count.value_or(0) == 0) return std::nullopt;
  return peer.calls.time / static_cast<std::int64_t>(peer.calls.count.value_or(1));
}

bool is_quick(const MemberPeer& peer) {
  return mean_call_of(peer).value_or(kSlowMeanCall) < kSlowMeanCall && peer.p99 < kSlowCall && !peer.has_errors;
}

}  // namespace

bool blame_shared_peer(Group& group) {
  const auto late = members_that(group, is_late);
  const auto first = late.empty() ? std::nullopt : blamed_by(*late.front());
  const auto is_at_ease = [](const Member& each) { return keeps_up(each) && each.records > 0; };
  if (!first || late.size() < 2 || !members_that(group, is_at_ease).empty()) return false;
  bool are_quick = true;
  bool is_network = true;
  for (const Member* member : late) {
    const auto peer = blamed_by(*member);
    if (!peer || !is_same_peer(peer->calls, first->calls)) return false;
    are_quick &= member->verdict.state == State::slow && is_quick(*peer);
    is_network &= peer->network > peer->calls.time / 2;
  }
  Verdict& verdict = group.verdict;
  const std::string peer = diagnosis::peer_of(first->calls);
  const std::size_t live = members_that(group, [](const Member& each) { return !each.exit; }).size();
  const std::string who =
      late.size() == live ? fmt::format("all {} members", live) : fmt::format("{} of {} members", late.size(), live);
  if (are_quick) {
    verdict.summary =
        fmt::format("Calls to {} take the time of {}, though each is quick. {}", peer, who, verdict.summary);
    return true;
  }
  const std::string culprit = is_network ? "the network to " + peer : peer;
  verdict.summary = fmt::format("One peer is slow for {}: {}. {}", who, culprit, verdict.summary);
  verdict.advice = fmt::format("Look at {}. More pods will not help: they would wait on it too.", culprit);
  verdict.more_consumers_help = false;
  return true;
}

void compare_calls(Group& group) {
  const auto blamed = group.odd_ones.empty() ? std::nullopt : blamed_by(*group.odd_ones.front());
  const auto own = blamed ? mean_call_of(*blamed) : std::nullopt;
  if (!blamed || !own) return;
  std::optional<Duration> others;
  for (const Member* member : members_that(group, keeps_up)) {
    for (const MemberPeer& peer : member->peers) {
      if (is_same_peer(peer.calls, blamed->calls)) others = std::max(others, mean_call_of(peer));
    }
  }
  if (others)
    diagnosis::append(
        group.verdict.summary,
        fmt::format("Its mean call to that peer takes {}, and the others' at most {}.", show(*own), show(*others)));
}

}  // namespace whylag::fleet
