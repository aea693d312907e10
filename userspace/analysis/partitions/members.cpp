#include "analysis/partitions/members.h"

namespace whylag::analysis {

void Members::on_heartbeat(Instant time, const KafkaFact& fact, const std::string& member, bool is_polled) {
  if (!members_.contains(fact.socket))
    std::erase_if(members_, [&](const auto& entry) { return entry.second.id == member; });
  Member& known = open_bounded(members_, fact.socket, kMostClients);
  known = {member, fact.client_id, time, is_polled ? time : known.polled_at};
}

void Members::on_fetch(Instant time, const KafkaFact& fact, Duration max_wait) {
  open_bounded(fetchers_, fact.socket, kMostClients) = {{}, fact.client_id, time + max_wait};
}

void Members::forget_silent(Instant now) {
  std::erase_if(members_, [now](const auto& entry) { return now - entry.second.heard_at > kMemory; });
  std::erase_if(fetchers_, [now](const auto& entry) { return now - entry.second.heard_at > kLongMemory; });
}

std::set<std::string> Members::ids() const {
  std::set<std::string> ids;
  for (const auto& [connection, member] : members_) ids.insert(member.id);
  return ids;
}

// Members that share a client ID cannot be told apart, but each needs a connection of its own to fetch on.
std::vector<std::pair<std::string, bool>> Members::not_fetching(Instant now, Duration patience) const {
  std::map<std::string_view, int> connections;
  for (const auto& [connection, fetcher] : fetchers_)
    connections[fetcher.client_id] += now - fetcher.heard_at <= patience ? 1 : 0;
  std::vector<std::pair<std::string, bool>> found;
  for (const auto& [connection, member] : members_) {
    if (now - member.heard_at <= kLongestRetry && connections[member.client_id]-- <= 0)
      found.emplace_back(member.client_id, member.polled_at >= now - kLongestRetry);
  }
  return found;
}

}  // namespace whylag::analysis
