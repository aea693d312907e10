#include "analysis/tasks/silent_loop.h"

namespace whylag::analysis {

std::optional<Call> find_call_that_silenced(const CallTracker& calls, const Reasons& reasons) {
  const auto port_of = [&](const Call& call) { return port_in(reasons.name(call.peer).target); };
  const std::vector<Call> answered = calls.found_calls(false);
  std::optional<Call> only;
  for (const Call& request : calls.found_calls(true)) {
    std::map<std::string, int> silenced;
    for (const Call& other : answered) {
      const bool is_just_before =
          other.sent >= request.sent - kLongestRetry && other.sent <= request.sent + kBetweenCommits;
      if (is_just_before && port_of(other) != port_of(request)) ++silenced[port_of(other)];
    }
    if (std::ranges::none_of(silenced, [](const auto& entry) { return entry.second >= 2; })) continue;
    if (only && only->peer != request.peer) return std::nullopt;
    if (!only || request.sent < only->sent) only = request;
  }
  return only;
}

}  // namespace whylag::analysis
